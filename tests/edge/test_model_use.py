"""What a hub says of the models on a box is what judges its scans."""

import pytest

import specsort
from tests.edge.pair import BOX_KEY, link
from tests.lab.bench import open_lab
from tests.serving import AXIS, fruit, running, wait_for
from tests.specim.cubes import belt_model
from tests.specim.test_live_camera import rig_in


@pytest.fixture
def bench(tmp_path, hub, fruit_model):
    with open_lab(tmp_path, fruit_model, hub_url=hub.url, hub_key=BOX_KEY) as lab:
        yield lab


def assign(hub, name, *files):
    for file in files:
        hub.http.put(f"/models/{name}", content=file).raise_for_status()
    hub.http.put(f"/boxes/bench/models/{name}").raise_for_status()


def shown(hub, use):
    return wait_for(lambda: (box := hub.http.get("/boxes/bench").json())["models"][0]["use"] == use and box)


def numbers(box):
    return {(one["model_version"], one["box_model_version"], one["own_model"]) for one in box["instruments"]}


def test_a_file_has_the_hubs_number_everywhere(hub, bench):
    wait_for(lambda: numbers(hub.http.get("/boxes/bench").json()) == {(1, 1, True)})
    assign(hub, "fruit", specsort.train(fruit(seed=1), recipe="pca-lda").to_bytes())
    box = shown(hub, "in_use")
    assert box["models"][0]["version"] == 1
    assert numbers(box) == {(1, 2, False)}


def test_a_model_that_no_instrument_names_is_not_in_use(hub, bench, fruit_model):
    assign(hub, "other", fruit_model.to_bytes())
    assert "No instrument" in shown(hub, "unnamed")["models"][0]["message"]


def test_a_model_of_another_range_shows_before_the_next_scan(hub, bench):
    bench.scan("apple")
    assign(hub, "fruit", specsort.train(fruit().replace(x=AXIS + 500), recipe="pca-lda").to_bytes())
    message = shown(hub, "unsuited")["models"][0]["message"]
    spoilt = bench.scan("apple")
    assert spoilt["verdict"] == "bad_scan" and spoilt["reason"] in message


def test_a_running_camera_shows_the_version_that_it_keeps(hub, tmp_path):
    service = {"hub_url": hub.url, "hub_key": BOX_KEY}
    with rig_in(tmp_path / "box", service=service, record=False) as rig:
        rig.do("start")
        hub.http.put("/models/belt", content=belt_model().to_bytes())
        assign(hub, "belt", another_file(belt_model().to_bytes()))
        hub.http.post("/models/belt/activate", json={"version": 2}).raise_for_status()
        assert numbers(shown(hub, "next_run")) == {(1, 1, False)}
        assert rig.http.get("/instruments/fx").json()["model_version"] == 1
        rig.do("stop", "start")
        assert numbers(shown(hub, "in_use")) == {(2, 2, False)}


def another_file(content):
    """The same model with another digest: a zip's last two bytes give the length of its comment."""
    return content[:-2] + b"\1\0x"


def test_a_released_boxs_report_is_still_shown(hub, fruit_model):
    assign(hub, "fruit", fruit_model.to_bytes())
    [model] = hub.http.get("/boxes/bench").json()["models"]
    instrument = {"id": "ftir", "kind": "folder", "status": "connected", "model": "fruit", "model_version": 4}
    report = {"protocol": 1, "release": "0.1", "backlog": 0, "oldest_waiting": None}
    report["instruments"] = [instrument | {"message": None, "simulated": False, "reference_at": None}]
    report["models"] = [model | {"state": "active"}]
    hub.http.post("/hub/check-in", json=report, headers={"Authorization": f"Bearer {BOX_KEY}"})
    assert numbers(shown(hub, "in_use")) == {(1, 4, False)}


def test_a_box_leaves_the_choice_to_its_hub_even_after_a_restart_without_it(hub, tmp_path, fruit_model):
    (own := tmp_path / "own.specsort").write_bytes(fruit_model.to_bytes())
    settings = {"hub_url": hub.url, "hub_key": BOX_KEY, "models": {"fruit": own}}
    with running(tmp_path / "box", **settings) as box:
        assign(hub, "fruit", another_file(own.read_bytes()))
        wait_for(lambda: link(box)["models"])
    own.write_bytes(specsort.train(fruit(seed=1), recipe="pca-lda").to_bytes())
    with running(tmp_path / "box", **settings | {"hub_key": "a key that the hub does not know"}) as box:
        reply = box.http.post("/models/fruit/activate", json={"version": 1})
        assert reply.status_code == 409 and "The hub assigns fruit" in reply.text
        assert box.service.models.active("fruit") == 2
    with running(tmp_path / "box") as alone:
        alone.http.post("/models/fruit/activate", json={"version": 1}).raise_for_status()
