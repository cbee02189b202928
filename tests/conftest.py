import os

import pytest
from hypothesis import HealthCheck, settings

# Test workers already fill the cores; BLAS threads on top of them only fight.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Tests spend a third of their time waiting for servers, so there are more workers than cores."""
    return (os.cpu_count() or 1) + 2


@pytest.fixture(scope="session")
def postgres():
    from tests.postgres import Postgres

    with Postgres(fsync=False) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    """Runs a test on each database. None stands for SQLite in the data folder."""
    return request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None


@pytest.fixture(scope="session")
def fruit_model():
    """A `pca-lda` model of `serving.fruit()`."""
    import specsort
    from tests.serving import fruit

    return specsort.train(fruit(), recipe="pca-lda")


@pytest.fixture
def api(tmp_path, database_url, fruit_model):
    """A running service, on each database, that has the model "fruit"."""
    from tests.serving import running

    with running(tmp_path / "data", database_url=database_url) as served:
        served.service.models.add("fruit", fruit_model.to_bytes(), "tests")
        yield served
