"""A hold holds: at every door, whatever the clock did, and through a restore."""

import csv
import io
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest

from specsort.backup.restoring import restore
from specsort.backup.saving import back_up
from specsort.edge import link
from specsort.roles import Role
from specsort.settings import Settings
from specsort.store import logs
from specsort.store.columns import timestamp
from tests.edge.pair import BOX_KEY, drained
from tests.lab.bench import Lab, export, open_lab
from tests.serving import api_client, running, wait_for
from tests.support import run_cli


def test_a_held_result_has_no_label_or_confidence_until_its_release(lab):
    def shown():
        def row(name):
            text = lab.http.get(f"/exports/{name}.csv", params={"sample": "S-1"}).content.decode("utf-8-sig")
            return next(csv.DictReader(io.StringIO(text)))

        recomputed = lab.get(f"/results/{result['id']}/recomputation")
        assert recomputed["same"]
        everywhere = [
            lab.http.post("/instruments/probe/scans", **request).json()["results"][0],
            lab.get(f"/results/{result['id']}"),
            lab.get("/results", after=1)["results"][0],
            lab.get("/history", sample="S-1")["results"][0],
            lab.get(f"/spectra/{result['spectrum_id']}")["results"][0],
            lab.get(f"/samples/{sample['id']}")["replicates"][0],
            recomputed["stored"],
            recomputed["recomputed"],
            row("results"),
        ]
        assert row("spectra")["predicted"] == everywhere[-1]["label"]
        return {(each["label"] or None, bool(each["confidence"])) for each in everywhere}

    lab.check("pear")
    sample = lab.post("/samples", sample="S-1", claimed="apple", instrument="probe", replicates=1)
    request = {"json": {"simulate": "apple"}, "headers": {"Idempotency-Key": "k"}}
    [result] = lab.http.post("/instruments/probe/scans", **request).json()["results"]
    assert (result["label"], result["confidence"]) == (None, None) and shown() == {(None, False)}
    assert 'specsort_instrument_ok{instrument="probe"} 0.0' in lab.http.get(f"{lab.url}/metrics").text
    assert "A check must pass" in lab.get(f"/samples/{sample['id']}")["reason"]
    lab.check("apple")
    assert "A check has passed since" in lab.get(f"/samples/{sample['id']}")["reason"]
    lab.post("/instruments/probe/release", reason="cleaned")
    assert shown() == {("apple", True)}
    assert 'specsort_instrument_ok{instrument="probe"} 1.0' in lab.http.get(f"{lab.url}/metrics").text


def test_what_was_recorded_while_the_clock_ran_ahead_lasts_no_longer(small_lab, monkeypatch):
    small_lab.http.put("/instruments/probe/check-schedule", json={"every_hours": 8})
    with monkeypatch.context() as ahead:
        ahead.setattr(logs, "timestamp", lambda: timestamp(datetime.now(UTC) + timedelta(days=365)))
        ahead.setattr("specsort.store.samples.in_the_future", lambda _: False)
        small_lab.check("apple")
        forgotten = small_lab.post("/samples", sample="S-1", claimed="apple", instrument="ftir")
    state = small_lab.get("/instruments/probe")
    assert state["overdue"] and "future" in state["overdue_reason"]
    assert small_lab.get(f"/samples/{forgotten['id']}")["state"] == "expired"
    small_lab.check("apple")
    assert not small_lab.scan("apple")["held"]


@contextmanager
def restored(backup, folder, model, move=False, **settings):
    folder.mkdir()
    restore(Settings(data_dir=folder / "data", **settings), backup, "ann", move=move)
    with open_lab(folder, model, **settings) as lab:
        yield lab


def test_a_poller_misses_nothing_after_any_restore(small_lab, tmp_path, fruit_model, database_url):
    def polled(lab, cursor):
        page = lab.get("/results", after=cursor)
        return [result["id"] for result in page["results"]], page["next"]

    kept = [small_lab.scan("apple")["id"] for _ in range(2)]
    backup, _ = back_up(small_lab.service.settings, tmp_path / "b.zip")
    for _ in range(5):
        small_lab.scan("apple")
    _, cursor = polled(small_lab, 0)
    for name, url in (("once", database_url), ("twice", None)):
        with restored(backup, tmp_path / name, fruit_model, database_url=url) as lab:
            assert polled(lab, cursor) == ([], cursor)
            new = [lab.scan("apple")["id"] for _ in range(8)]
            found, cursor = polled(lab, cursor)
            assert found == new and polled(lab, 1)[0] == kept[1:] + new
            assert lab.get("/results", after="latest")["next"] == cursor < 2**53


def test_stored_keys_wait_after_a_restore_unless_it_is_a_move(small_lab, tmp_path, fruit_model, capsys):
    def status(lab, name):
        with api_client(lab.url, keys[name]) as http:
            return http.get("/session")

    keys = {name: small_lab.service.keys.create(name, Role.MANAGER, "tests") for name in ("ann", "gone")}
    backup, _ = back_up(small_lab.service.settings, tmp_path / "b.zip")
    with restored(backup, tmp_path / "lost", fruit_model) as lab:
        assert "specsort keys confirm" in status(lab, "gone").json()["detail"]
        assert lab.get("/session")["name"] == "first"  # the settings vouch for theirs
        where = "--data-dir", tmp_path / "lost/data"
        assert run_cli("keys", "revoke", "gone", *where) == run_cli("keys", "confirm", *where) == 0
        assert "In force again: ann." in capsys.readouterr().out
        assert [status(lab, name).status_code for name in keys] == [200, 401]
    with restored(backup, tmp_path / "moved", fruit_model, move=True) as lab:
        assert status(lab, "ann").is_success


@pytest.mark.parametrize("move", [False, True])
def test_a_restore_calls_for_a_check_and_ends_open_samples(tmp_path, fruit_model, move):
    with open_lab(tmp_path, fruit_model) as lab:
        lab.check("apple")
        sample = lab.measure("apple", replicates=3)
    backup, _ = back_up(lab.service.settings, tmp_path / "b.zip")
    with restored(backup, tmp_path / "new", fruit_model, move) as lab:
        assert lab.get(f"/samples/{sample['id']}")["verdict"] == ("pending" if move else "inconclusive")
        assert lab.scan("apple")["held"] != move
        assert not lab.drop("never checked.csv", export("apple"))["held"]


def test_a_restored_box_takes_its_hold_back_and_can_release_the_hubs(tmp_path, fruit_model, monkeypatch):
    for name in ("CHECK_IN_SECONDS", "_IDLE_SECONDS"):
        monkeypatch.setattr(link, name, 0.1)
    with running(tmp_path / "hub", box_keys={"bench": BOX_KEY}) as served:
        hub, settings = Lab(served, None), {"hub_url": served.url, "hub_key": BOX_KEY}
        with open_lab(tmp_path, fruit_model, **settings) as box:
            sample = box.post("/samples", sample="S-1", claimed="apple", instrument="ftir")
            box.drop("S-1_1.csv", export("apple"))
            backup, _ = back_up(box.service.settings, tmp_path / "b.zip")
            stray = box.drop("S1.csv", export("apple"))
            box.post(f"/samples/{sample['id']}/replicates/{stray['id']}/attach")
            box.drop("S-1_3.csv", export("apple"))
            box.http.put("/instruments/probe/check-schedule", json={"every_hours": 8})
            box.check("pear")
            held = box.scan("apple")
            drained(box)
        attached = hub.get(f"/results/{stray['id']}")
        assert (attached["sample"], attached["measured_by"]) == ("S-1", "bench/first")
        assert hub.get(f"/results/{held['id']}")["label"] is None
        with restored(backup, tmp_path / "new", fruit_model, **settings) as box:
            for number in (4, 5):
                box.drop(f"S-1_{number}.csv", export("apple"))
            assert wait_for(lambda: box.get("/instruments/probe")["hold"])["id"] == held["hold"]["id"]
            assert box.scan("apple")["held"] and box.get("/instruments/probe")["every_hours"] == 8
            box.check("apple")
            box.post("/instruments/probe/release", reason="cleaned")
            assert drained(box)["refused"] == 0
        assert hub.get(f"/results/{held['id']}")["label"] == "apple"
        assert hub.get("/checks", instrument="bench/probe")["hold"] is None
        assert len(hub.get(f"/samples/{sample['id']}")["replicates"]) == 3
