import pytest

from specsort.disk import reserve
from specsort.retention import run, runner
from tests.lab.bench import open_lab


@pytest.fixture(autouse=True)
def at_once_and_only_when_asked(monkeypatch):
    monkeypatch.setattr(runner, "_POLL_SECONDS", 3600)
    monkeypatch.setattr(reserve, "_BYTES", 1)
    monkeypatch.setattr(run, "_REST_PER_WORK", 0)


@pytest.fixture
def shelf(tmp_path):
    """The archive folder."""
    (folder := tmp_path / "archive").mkdir()
    return folder


@pytest.fixture
def lab(tmp_path, shelf, fruit_model, request):
    """On SQLite, unless the test also asks for `database_url`."""
    url = request.getfixturevalue("database_url") if "database_url" in request.fixturenames else None
    with open_lab(tmp_path, fruit_model, archive_folder=shelf, database_url=url) as opened:
        yield opened
