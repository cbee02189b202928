import pytest

from specsort.edge import link
from tests.edge.pair import BOX_KEY, port_of
from tests.relay import Relay
from tests.serving import running


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    for name in ("CHECK_IN_SECONDS", "_IDLE_SECONDS", "_FIRST_PAUSE_SECONDS", "_LONGEST_PAUSE_SECONDS"):
        monkeypatch.setattr(link, name, 0.1)


@pytest.fixture
def hub(tmp_path, request):
    """On SQLite, unless the test also asks for `database_url`."""
    url = request.getfixturevalue("database_url") if "database_url" in request.fixturenames else None
    with running(tmp_path / "hub", database_url=url, box_keys={"bench": BOX_KEY}) as served:
        yield served


@pytest.fixture
def relay(hub):
    with Relay(port_of(hub)) as relay:
        yield relay


@pytest.fixture
def box(tmp_path, relay, fruit_model):
    """A box named bench, with a model "fruit" of its own."""
    with running(tmp_path / "box", hub_url=relay.url, hub_key=BOX_KEY) as served:
        served.service.models.add("fruit", fruit_model.to_bytes(), "tests")
        yield served
