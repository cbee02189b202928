import pytest

import specsort
from tests.serving import fruit
from tests.standards.units import open_units


@pytest.fixture
def lab(tmp_path, fruit_model):
    with open_units(tmp_path, fruit_model) as lab:
        yield lab


@pytest.fixture(scope="session")
def retrained():
    return specsort.train(fruit(per_class=14, seed=5), recipe="pca-lda").to_bytes()


@pytest.fixture(scope="session")
def of_other_material():
    other = fruit(seed=6)
    return specsort.train(other.replace(y=other.y[:, ::-1]), recipe="pca-lda").to_bytes()
