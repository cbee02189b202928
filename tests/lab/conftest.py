import pytest

from tests.lab.bench import open_lab


@pytest.fixture
def lab(tmp_path, database_url, fruit_model):
    """On each database."""
    with open_lab(tmp_path, fruit_model, database_url=database_url) as opened:
        yield opened


@pytest.fixture
def small_lab(tmp_path, fruit_model):
    """On SQLite alone, for what does not depend on the database."""
    with open_lab(tmp_path, fruit_model) as opened:
        yield opened
