import threading

import pytest

import specsort
from specsort.edge.hub_client import HubClient
from specsort.store import boxes, models
from tests.edge.pair import classify, drained, link
from tests.serving import all_results, fruit, wait_for


@pytest.fixture(scope="module")
def files():
    return [specsort.train(fruit(seed=seed), recipe="pca-lda").to_bytes() for seed in (1, 2)]


def settled(hub, version, state="active"):
    def reported():
        found = hub.http.get("/boxes/bench").json()["models"]
        return [(model["version"], model["state"]) for model in found] == [(version, state)] and found[0]

    return wait_for(reported)


def active_file(box):
    return box.service.models.content("fruit", box.service.models.get("fruit").version)


def test_the_hubs_versions_never_take_the_place_of_the_boxs_own(box, hub, database_url, files):
    own = active_file(box)
    for file in files:
        hub.http.put("/models/fruit", content=file).raise_for_status()
    classify(box)
    hub.http.put("/boxes/bench/models/fruit").raise_for_status()
    settled(hub, 1)
    assert active_file(box) == files[0]
    classify(box)
    hub.http.post("/models/fruit/activate", json={"version": 2}).raise_for_status()
    settled(hub, 2)
    classify(box)
    hub.http.put("/boxes/bench/models/fruit", json={"version": 1}).raise_for_status()
    assert settled(hub, 1)["pinned"]
    classify(box)
    drained(box)

    there = all_results(hub.http)
    assert [(result["model"], result["model_version"], result["box_model_version"]) for result in there] == [
        ("fruit@bench", 1, 1),
        ("fruit", 1, 2),
        ("fruit", 2, 3),
        ("fruit", 1, 2),
    ]
    used = [hub.service.models.content(result["model"], result["model_version"]) for result in there]
    assert used == [own, *files, files[0]]


def test_every_scan_across_a_swap_is_answered_by_the_version_that_it_names(box, hub, files):
    results, done = [], threading.Event()

    def measure():
        while not done.is_set():
            results.extend(classify(box))

    for file in files:
        hub.http.put("/models/fruit", content=file)
    (bench := threading.Thread(target=measure)).start()
    wait_for(lambda: results)
    hub.http.put("/boxes/bench/models/fruit", json={"version": 2})
    wait_for(lambda: results[-1]["model_version"] == 2)
    done.set()
    bench.join()
    versions = [result["model_version"] for result in results]
    assert versions == sorted(versions)
    scores = {
        v: box.service.models.get("fruit", v).model.classify(fruit().y[0]).gate_score[0] for v in (1, 2)
    }
    assert scores[1] != scores[2]
    assert [result["gate_score"] for result in results] == [scores[version] for version in versions]


def test_a_file_that_is_not_the_assigned_one_leaves_the_old_version_active(box, hub, files, monkeypatch):
    own = active_file(box)
    monkeypatch.setattr(HubClient, "model_file", lambda *_: files[1])
    hub.http.put("/models/fruit", content=files[0])
    hub.http.put("/boxes/bench/models/fruit")
    assert "not the one that the hub assigned" in settled(hub, 1, "failed")["message"]
    assert active_file(box) == own
    classify(box)
    drained(box)
    assert len(all_results(hub.http)) == 1


def test_a_file_that_was_damaged_on_the_hub_is_not_taken_and_a_sound_version_then_is(box, hub, files):
    own, damaged = active_file(box), files[0][:-200]
    with hub.service.database.write() as connection:
        models.add_version(connection, "fruit", damaged, {}, "tests")
        boxes.assign(connection, "bench", "fruit", None, "tests", None)
    assert settled(hub, 1, "failed")["message"]
    assert active_file(box) == own and classify(box)[0]["label"] == "apple"
    hub.service.models.install("fruit", files[1], "tests")
    settled(hub, 2)
    assert active_file(box) == files[1]


def test_the_hub_decides_until_it_takes_the_assignment_back(box, hub, files):
    hub.http.put("/models/fruit", content=files[0])
    hub.http.put("/boxes/bench/models/fruit")
    settled(hub, 1)
    assert box.http.post("/models/fruit/rollback").status_code == 409
    box.service.models.roll_back("fruit", "tests")
    wait_for(lambda: active_file(box) == files[0])
    assert hub.http.delete("/boxes/bench/models/fruit").json()["models"] == []
    wait_for(lambda: link(box)["models"] == [])
    assert active_file(box) == files[0]
    box.http.post("/models/fruit/activate", json={"version": 1}).raise_for_status()


@pytest.mark.parametrize(
    ("path", "body"),
    [("nobody/models/fruit", None), ("bench/models/absent", None), ("bench/models/fruit", {"version": 9})],
)
def test_only_what_exists_can_be_assigned(hub, files, path, body):
    hub.http.put("/models/fruit", content=files[0])
    assert hub.http.put(f"/boxes/{path}", json=body).status_code == 404
