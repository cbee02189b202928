import pytest

from specsort_models.training import fit
from tests.serving import fruit


@pytest.fixture(scope="session")
def cabbage():
    """The training of a clustering recipe on `fruit()`."""
    return fit(fruit(), "cabbage")
