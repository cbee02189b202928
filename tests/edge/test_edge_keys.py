"""What a box's key can and cannot do on its hub."""

import copy
import re
from contextlib import closing

import pytest

from specsort.client import ServiceError
from specsort.edge.batches import Batch
from specsort.edge.forwarder import read_batch
from specsort.edge.hub_client import HubClient
from specsort.errors import ConfigError
from specsort.ingest import Arrival
from specsort.roles import Role
from specsort.settings import Settings
from specsort.store import outbox
from specsort.store.columns import new_id, timestamp
from specsort_models.errors import DataError
from tests.edge.pair import BOX_KEY, ids
from tests.serving import all_results, api_client, fruit, running


@pytest.fixture
def as_box(hub):
    with closing(HubClient(Settings(hub_url=hub.url, hub_key=BOX_KEY))) as client:
        yield client


@pytest.fixture(scope="module")
def _batch(tmp_path_factory):
    with running(tmp_path_factory.mktemp("source")) as box, box.service.database.read() as connection:
        box.service.ingest(Arrival([fruit()[0]], None, "ftir", original=b"raw", key="k"))
        return read_batch(connection, outbox.RESULTS, 0, 1)


@pytest.fixture
def batch(_batch):
    return copy.deepcopy(_batch)


def test_an_edge_key_opens_the_hub_routes_and_no_others_and_no_other_key_opens_those(hub):
    routes = [
        (method, hub.url + re.sub(r"\{.*?\}", "1", path))
        for path, methods in hub.http.get(f"{hub.url}/openapi.json").json()["paths"].items()
        for method, operation in methods.items()
        if operation.get("security") != []
    ]
    its_own = {route for route in routes if "/api/v1/hub/" in route[1]}
    with api_client(hub.url, BOX_KEY) as http:
        assert {route for route in routes if http.request(*route).status_code != 403} <= its_own
    assert its_own and {hub.http.request(*route).status_code for route in its_own} == {403}


def test_it_fetches_only_the_version_that_is_assigned_to_it(hub, fruit_model):
    other = hub.service.keys.create("other", Role.EDGE, "tests")
    for _ in range(2):
        hub.http.put("/models/fruit", content=fruit_model.to_bytes())
    hub.http.put("/boxes/bench/models/fruit")
    for key, version, status in ((BOX_KEY, 1, 200), (BOX_KEY, 2, 403), (other, 1, 403)):
        with api_client(hub.url, key) as http:
            assert http.get(f"/hub/models/fruit/{version}").status_code == status


def test_it_cannot_pose_as_another_box_or_change_what_is_stored(hub, as_box, batch):
    batch.rows[0].update(box="other", instrument="other/ftir")
    as_box.send(batch)
    [stored] = all_results(hub.http)
    assert (stored["box"], stored["instrument"]) == ("bench", "bench/other/ftir")
    batch.rows[0]["label"], batch.arrivals[0]["original"] = "changed", b"changed"
    as_box.send(batch)
    assert all_results(hub.http) == [stored]
    assert hub.http.get(f"/spectra/{stored['spectrum_id']}/original").content == b"raw"


def test_it_cannot_add_to_records_that_are_not_its_own(hub, as_box, batch, database_url):
    [hubs] = hub.service.ingest(Arrival([fruit()[0]], None))
    result = batch.rows[0] | {"spectrum_id": hubs["spectrum_id"]}
    log = {"id": new_id(), "created_at": timestamp(), "actor": "ann", "details": {}}
    batch.rows[0]["spectrum_id"] = batch.spectra[0]["id"] = hubs["spectrum_id"]
    for forged in (
        batch,
        Batch("results", rows=[result]),
        Batch("sample_events", rows=[log | {"sample_id": new_id(), "kind": "cancelled"}]),
        Batch("check_events", rows=[log | {"instrument": "ftir", "kind": "release", "hold_id": new_id()}]),
    ):
        with pytest.raises(ServiceError) as refused:
            as_box.send(forged)
        assert refused.value.status == 422
    assert ids(hub) == [hubs["id"]]
    with pytest.raises(ServiceError, match="keeps no 'keys'"):
        as_box.send(Batch("keys"))


def test_a_batch_with_a_bad_value_is_refused_whole(hub, as_box, batch, database_url):
    for part, change, cause in (
        ("rows", {"verdict": "fine"}, "verdict"),
        ("rows", {"created_at": "today"}, "created_at"),
        ("rows", {"model": "fruit", "model_version": 1}, "without its model"),
        ("rows", {"more": b"bytes"}, "JSON"),
        ("rows", {"hold": None}, "hold"),
        ("spectra", {"y": b"12345678"}, "as long as its axis"),
        ("spectra", {"simulated": "no"}, "simulated"),
        ("spectra", {"arrival_id": new_id()}, "without its arrival"),
        ("arrivals", {"original": "cmF3"}, "original"),
        ("arrivals", {"seq": 1}, "seq"),
        ("axes", {"x": bytes(960)}, "digest"),
    ):
        bad = copy.deepcopy(batch)
        getattr(bad, part)[0].update(change)
        with pytest.raises(ServiceError, match=cause) as refused:
            as_box.send(bad)
        assert refused.value.status == 422
    assert ids(hub) == []


@pytest.mark.parametrize(
    ("query", "status"),
    [({"crc32": 1}, 503), ({"pieces": 2, "crc32": 1}, 503), ({"protocol": 2}, 409), ({}, 422)],
)
def test_a_damaged_batch_and_another_release_are_told_from_bad_records(hub, query, status):
    with api_client(hub.url, BOX_KEY) as http:
        assert http.post("/hub/batches", params={"protocol": 1, "crc32": 0} | query).status_code == status


def test_keys_for_boxes_come_from_the_settings_or_have_a_plain_name(hub):
    keys = hub.service.keys
    with pytest.raises(DataError, match="use letters"):
        keys.create("bench/2", Role.EDGE, "tests")
    with pytest.raises(ConfigError, match="a secret of its own"):
        keys.ensure("other", Role.EDGE, BOX_KEY)
    keys.ensure("bench", Role.EDGE, "rotated")
    keys.ensure("bench", Role.EDGE, BOX_KEY)
    for key, status in ((BOX_KEY, 401), ("rotated", 200)):
        with api_client(hub.url, key) as http:
            assert http.get("/hub/orders").status_code == status
