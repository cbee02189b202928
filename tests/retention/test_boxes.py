"""A box that drops or archives, and a hub that is restored afterwards."""

import shutil
from contextlib import closing

import pytest

from specsort.backup.restoring import restore
from specsort.backup.saving import back_up
from specsort.edge import receiving
from specsort.ingest import Arrival
from specsort.retention.rule import Rule
from specsort.service import open_database
from specsort.settings import Settings
from specsort.store import deltas, forwarding, retention
from specsort_models.errors import DataError
from tests.edge.conftest import hurried  # noqa: F401
from tests.edge.pair import BOX_KEY, copy_database, drained, ids
from tests.retention.aged import BOTH, age_everything, apply, export, original, places, upload
from tests.serving import fruit, running, wait_for


@pytest.fixture
def hubs(tmp_path):
    return lambda name: running(tmp_path / name, box_keys={"bench": BOX_KEY})


@pytest.fixture
def boxes(tmp_path, shelf, fruit_model):
    def prepare(service):
        service.models.install("fruit", fruit_model.to_bytes(), "tests")

    return lambda hub: running(
        tmp_path / "box", prepare, hub_url=hub.url, hub_key=BOX_KEY, archive_folder=shelf
    )


def saved(hub, box, file):
    """Back up the hub, and wait until the box knows."""
    before = box.service.link.confirmed().backed_up
    back_up(hub.service.settings, file)
    wait_for(lambda: (now := box.service.link.confirmed()) and now.backed_up != before)
    return file


def test_a_hub_restored_from_its_last_backup_loses_nothing(boxes, tmp_path, monkeypatch, database_url):
    prepare = receiving.measurements.prepare

    def refuse_one(box, batch, copies):
        if any(row["sample"] == "lot-1" for row in batch.rows):
            raise DataError("Not this one.")
        return prepare(box, batch, copies)

    keys = {"box_keys": {"bench": BOX_KEY}}
    with running(tmp_path / "hub", database_url=database_url, **keys) as hub, boxes(hub) as box:
        with monkeypatch.context() as patch:
            patch.setattr(receiving.measurements, "prepare", refuse_one)
            late, held = upload(box.http, 1), upload(box.http, 2)
            wait_for(lambda: drained(box)["refused"])
            age_everything(monkeypatch)
            run = apply(box.http, **BOTH, drop=True)
            assert run["moved"] == {} and "specsort backup" in run["problem"]
            backup = saved(hub, box, tmp_path / "hub.zip")
        hub.http.post("/boxes/bench/retry").raise_for_status()
        new = upload(box.http, 3)
        wait_for(lambda: drained(box) and not box.service.link.confirmed().refused)
        age_everything(monkeypatch)
        preview = box.http.post("/retention/preview", json=BOTH | {"drop": True}).json()
        assert preview["spectra"]["staying"] == {"no_backup": 2}
        apply(box.http)
        assert [places(box.http, one)[1] for one in (late, held, new)] == ["database", "dropped", "database"]
    restore(Settings(data_dir=tmp_path / "restored"), backup, "tests")
    with running(tmp_path / "restored", **keys) as hub, boxes(hub):
        hub.http.post("/boxes/bench/retry").raise_for_status()
        wait_for(lambda: len(ids(hub)) == 3)
        assert [original(hub.http, one).content for one in (late, held, new)] == list(map(export, (1, 2, 3)))


def test_a_box_drops_only_what_its_hub_has(hubs, boxes, tmp_path, monkeypatch, shelf):
    prepare = receiving.measurements.prepare

    def refuse_one(box, batch, copies):
        if any(row["sample"] == "lot-2" for row in batch.rows):
            raise DataError("Not this one.")
        return prepare(box, batch, copies)

    with hubs("hub") as hub:
        copy_database(tmp_path / "hub", tmp_path / "restored")
        with monkeypatch.context() as patch:
            patch.setattr(receiving.measurements, "prepare", refuse_one)
            with boxes(hub) as box:
                sent, refused = upload(box.http, 1), upload(box.http, 2)
                wait_for(lambda: drained(box)["refused"])
                saved(hub, box, tmp_path / "first.zip")
                age_everything(monkeypatch)
                preview = box.http.post("/retention/preview", json=BOTH | {"drop": True}).json()
                assert "restored" in preview["warnings"][0]
                assert preview["spectra"]["staying"] == {"unsent": 1}
                assert apply(box.http, **BOTH, drop=True)["moved"] == {"originals": 1, "spectra": 1}
                assert [places(box.http, one) for one in (sent, refused)] == [
                    ("dropped",) * 2,
                    ("database",) * 2,
                ]
                assert (original(box.http, sent).status_code, list(shelf.iterdir())) == (410, [])
                assert upload(box.http, 1) == sent
                assert len(box.http.get("/exports/spectra.csv").raise_for_status().text.splitlines()) == 3
            # A restarted box learns from the hub which record that was.
            with boxes(hub) as box:
                later = upload(box.http, 4)
                drained(box)
                saved(hub, box, tmp_path / "second.zip")
                age_everything(monkeypatch)
                apply(box.http)
                assert [places(box.http, one)[1] for one in (refused, later)] == ["database", "dropped"]
        assert hub.http.get("/boxes/bench").json()["disk"]["free_bytes"] == pytest.approx(
            shutil.disk_usage(tmp_path).free, abs=2**30
        )
        assert original(hub.http, sent).content == export(1)

    with boxes(hub) as box:
        unsent = upload(box.http, 3)
        age_everything(monkeypatch)
        run = apply(box.http)
        assert run["moved"] == {} and "not confirmed" in run["problem"]
    with hubs("restored") as hub, boxes(hub) as box:
        wait_for(lambda: ids(hub) == [one["id"] for one in (sent, refused, later, unsent)])
        reply = hub.http.get(f"/spectra/{sent['spectrum_id']}")
        assert (reply.status_code, "its box had dropped" in reply.text) == (410, True)
        assert original(hub.http, unsent).content == export(3)


def test_a_restored_box_drops_nothing_more(tmp_path):
    settings, restored = Settings(data_dir=tmp_path / "box"), Settings(data_dir=tmp_path / "restored")
    with closing(open_database(settings)) as database, database.write() as connection:
        retention.set_rule(connection, dict(Rule(**BOTH, recordings_days=9, drop=True)), "tests", "Room.")
    restore(restored, back_up(settings, tmp_path)[0], "tests")
    with closing(open_database(restored)) as database:
        assert Rule(**retention.get(database).rule) == Rule(recordings_days=9)


def test_many_refusals_are_all_covered_by_few_spans():
    spans = forwarding.joined_spans((n, n + 1) for n in range(3000, 0, -3))
    assert (len(spans), spans[0], spans[-2:]) == (101, (3, 4), [(300, 301), (303, 3001)])


def test_a_restored_hub_gets_what_its_box_archived(hubs, boxes, tmp_path, monkeypatch, shelf):
    with hubs("hub") as hub, boxes(hub) as box:
        copy_database(tmp_path / "hub", tmp_path / "restored")
        old = [upload(box.http, number) for number in (1, 2)]
        drained(box)
        age_everything(monkeypatch)
        assert apply(box.http, **BOTH)["moved"] == {"originals": 2, "spectra": 2}
        young = upload(box.http, 3)
    shelf.rename(away := tmp_path / "away")
    with hubs("restored") as hub, boxes(hub) as box:
        wait_for(lambda: ids(hub) == [young["id"]])
        [listed] = hub.http.get("/boxes").json()["boxes"]
        assert (listed["refused"], "-spectra-" in listed["refusals"][0]["reason"]) == (2, True)
        away.rename(shelf)
        hub.http.post("/boxes/bench/retry").raise_for_status()
        wait_for(lambda: len(ids(hub)) == 3)
        assert [original(hub.http, one).content for one in old] == [export(1), export(2)]


def test_a_hub_whose_archive_is_away_goes_on_receiving(boxes, tmp_path, monkeypatch):
    def table(rows, key):
        packed = deltas.pack(key.encode(), None)
        return Arrival([fruit()[:rows]], "fruit", "ftir", packed=packed, file_name="day.csv", key=key)

    (own := tmp_path / "hub's archive").mkdir()
    with running(tmp_path / "hub", box_keys={"bench": BOX_KEY}, archive_folder=own) as hub, boxes(hub) as box:
        first, _ = box.service.ingest(table(2, "first"))
        drained(box)
        age_everything(monkeypatch)
        assert apply(hub.http, **BOTH)["moved"] == {"originals": 1, "spectra": 2}
        shutil.rmtree(own)
        # As a replaced box would: the same rows again, and one more.
        box.service.ingest(table(3, "again"))
        label = {"spectrum_ids": [first["spectrum_id"]], "label": "apple"}
        box.http.post("/datasets/fruit/labels", json=label).raise_for_status()
        wait_for(lambda: drained(box)["refused"] == 1)
        assert len(ids(hub)) == 3
        assert "is needed" in hub.http.get("/boxes/bench").json()["refusals"][0]["reason"]
