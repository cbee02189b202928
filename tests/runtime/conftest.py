import pytest

from specsort_models.training import train
from tests.runtime.samples import synthetic


@pytest.fixture(scope="session")
def model():
    return train(synthetic(), "pca-lda")
