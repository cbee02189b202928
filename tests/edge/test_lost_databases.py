"""Boxes and hubs that were restored, replaced or cloned."""

from specsort.edge import hub_client
from specsort.ingest import Arrival
from specsort.review.reclassifying import reclassify
from tests.edge.pair import BOX_KEY, classify, copy_database, drained, ids, link, port_of
from tests.serving import AXIS, all_results, fruit, running, two_columns, wait_for
from tests.specim.cubes import belt_model, small_belt


def test_a_hub_restored_from_an_older_backup_gets_the_rest_again(box, hub, relay, tmp_path):
    classify(box, 3)
    drained(box)
    copy_database(tmp_path / "hub", tmp_path / "restored")
    for _ in range(4):
        classify(box, 2)
    drained(box)
    with running(tmp_path / "restored") as restored:
        assert len(ids(restored)) == 3
        relay.mode, relay.target = "cut", port_of(restored)
        wait_for(lambda: link(box)["status"] == "offline")
        relay.mode = "open"
        wait_for(lambda: ids(restored) == ids(box))


def test_a_restored_box_doubles_nothing_and_its_new_records_arrive(hub, tmp_path, fruit_model):
    settings = {"hub_url": hub.url, "hub_key": BOX_KEY}
    once = {"headers": {"Idempotency-Key": "order 7"}}
    with running(tmp_path / "box", **settings) as box:
        box.service.models.add("fruit", fruit_model.to_bytes(), "tests")
        classify(box, 2)
        copy_database(tmp_path / "box", tmp_path / "restored")
        lost_on_the_box = classify(box, 2, "asked twice", **once)
        classify(box, 3)
        drained(box)
    before = ids(hub)
    with running(tmp_path / "restored", **settings) as box:
        again, new = classify(box, 2, "asked twice", **once), classify(box, 1, "new")
        box.service.models.add("other", fruit_model.to_bytes(), "tests")
        later = reclassify(box.service.database, [again[1]], box.service.models.get("other"))
        assert drained(box)["refused"] == 0
    assert ids(hub) == [*before, new[0]["id"], later[0]["id"]]
    assert all_results(hub.http)[-1]["spectrum_id"] == lost_on_the_box[1]["spectrum_id"]


def test_a_replaced_box_takes_the_same_exports_again_before_it_has_a_model(hub, tmp_path, fruit_model):
    (exports := tmp_path / "exports").mkdir()
    ftir = {"kind": "folder", "folder": exports, "model": "fruit", "settle_seconds": 0.1}
    settings = {"hub_url": hub.url, "hub_key": BOX_KEY, "instruments": {"ftir": ftir}}
    with running(tmp_path / "old", **settings) as box:
        box.service.models.add("fruit", fruit_model.to_bytes(), "tests")
        opened = {"sample": "S1", "claimed": "apple", "instrument": "ftir", "replicates": 1}
        box.http.post("/samples", json=opened).raise_for_status()
        (exports / "S1_1.csv").write_bytes(two_columns(AXIS, fruit().y[0]))
        wait_for(lambda: ids(box))
        drained(box)
    (exports / "new.csv").write_bytes(two_columns(AXIS, fruit().y[1]))
    with running(tmp_path / "new", **settings) as box:
        wait_for(lambda: len(ids(box)) == 2)
        drained(box)
    assert [result["sample"] for result in all_results(hub.http)] == ["S1", "new"]


def test_a_captures_objects_travel_without_its_cube_and_once_from_a_replaced_box(hub, relay, tmp_path):
    cube = small_belt().record(tmp_path / "captures" / "tray", 24)
    (tmp_path / "belt.specsort").write_bytes(belt_model().to_bytes())
    rig = {"kind": "specim-folder", "folder": tmp_path / "captures", "model": "m", "settle_seconds": 0.1}
    settings = {"instruments": {"rig": rig}, "models": {"m": tmp_path / "belt.specsort"}}
    taken = []
    for folder in ("old", "new"):
        with running(tmp_path / folder, hub_url=relay.url, hub_key=BOX_KEY, **settings) as box:
            wait_for(lambda: '"state":"complete"' in box.http.get("/captures").text)
            drained(box)
            taken.append(all_results(box.http))
    assert len(taken[0]) == len(taken[1]) == 4
    there = all_results(hub.http)
    assert [(r["id"], r["object"], r["simulated"]) for r in there] == [
        (r["id"], r["object"], True) for r in taken[0]
    ]
    assert hub.http.get("/captures").json()["captures"] == []
    assert relay.bytes_sent < cube.stat().st_size


def test_two_boxes_with_one_key_lose_nothing_even_in_pieces(hub, tmp_path, monkeypatch):
    monkeypatch.setattr(hub_client, "PIECE_BYTES", 2**16)
    settings = {"hub_url": hub.url, "hub_key": BOX_KEY}
    with running(tmp_path / "one", **settings) as one, running(tmp_path / "two", **settings) as two:
        originals = {}
        for number in range(8):
            box, original = (one, two)[number % 2], bytes([number]) * 2**17
            # Each box has the same Idempotency-Keys, for other spectra.
            arrival = Arrival([fruit()[number]], None, original=original, key=f"order {number // 2}")
            originals[box.service.ingest(arrival)[0]["spectrum_id"]] = original
        assert drained(one)["refused"] == drained(two)["refused"] == 0
        assert sorted(ids(hub)) == sorted(ids(one) + ids(two))
    assert {id_: hub.http.get(f"/spectra/{id_}/original").content for id_ in originals} == originals
