import copy
import gc
import inspect
import os

import pytest
from hypothesis import HealthCheck, settings

from tests.seeds import start_seeds

# Test workers already fill the cores; BLAS threads on top of them only fight.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# The libraries make a million objects that stay, and a full collection walks them all.
gc.set_threshold(50_000)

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


def pytest_collection_finish():
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    start_seeds(item.nodeid)


def pytest_configure(config):
    config.addinivalue_line("markers", "job_processes: this file's jobs run in processes, as a user's do")


@pytest.fixture(scope="module", autouse=True)
def jobs_in_threads(request):
    from tests.jobs import JobInThread

    with pytest.MonkeyPatch.context() as patch:
        if not request.node.get_closest_marker("job_processes"):
            patch.setattr("specsort.jobs.runner.JobProcess", JobInThread)
        yield


@pytest.fixture(autouse=True)
def unused_belt(request, monkeypatch):
    """A belt's noise goes on from frame to frame, so a shared one would depend on the tests' order."""
    copies = {}
    # An imported `arrive` records from the belt of its own module.
    for module in {request.module, inspect.getmodule(getattr(request.module, "arrive", None))}:
        if hasattr(module, "BELT"):
            monkeypatch.setattr(module, "BELT", copy.deepcopy(module.BELT, copies))


@pytest.fixture(scope="session")
def postgres():
    from tests.postgres import Postgres

    # Autovacuum would visit each finished test's database once a minute.
    with Postgres(fsync=False, autovacuum=False) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    """Runs a test on each database. None stands for SQLite in the data folder."""
    if request.param == "sqlite":
        return None
    # These fixtures would migrate it before the test begins, and a copy is quicker.
    is_served = not {"api", "hub", "lab", "watched"}.isdisjoint(request.fixturenames)
    return request.getfixturevalue("postgres").new_database(migrated=is_served)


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
