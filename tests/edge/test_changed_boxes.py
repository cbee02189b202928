"""What a hub makes of a box whose tables were corrected, or that was restored or renamed."""

import shutil
from contextlib import contextmanager

import pytest

from specsort.backup.restoring import restore
from specsort.backup.saving import back_up
from specsort.edge import measurements
from specsort.edge.batches import Batch
from specsort.ingest import Arrival
from specsort.store import deltas, outbox, streams
from specsort_models.errors import DataError
from tests.edge.pair import BOX_KEY, drained
from tests.lab.bench import Lab, export, spectrum
from tests.service.watched import HEADING, row
from tests.serving import all_results, fruit, running, wait_for


@pytest.fixture
def serve(tmp_path, hub, fruit_model):
    (folder := tmp_path / "exports").mkdir()
    fruit_model.save(file := tmp_path / "m.specsort")
    table = {"kind": "folder", "folder": folder, "model": "m", "settle_seconds": 0.02}

    @contextmanager
    def serve(name="ftir"):
        settings = {"hub_url": hub.url, "hub_key": BOX_KEY, "models": {"m": file}}
        with running(tmp_path / "box", instruments={name: table}, **settings) as served:
            yield (box := Lab(served, folder))
            assert drained(box)["refused"] == 0

    return serve


def go_back(box, backup):
    shutil.rmtree(box.service.settings.data_dir)
    restore(box.service.settings, backup, "ann")


def test_a_corrected_replicate_reads_on_the_hub_as_on_the_box(serve, hub):
    y = spectrum("apple").y[0]
    with serve() as box:
        box.post("/samples", sample="S-1", claimed="apple", instrument="ftir")
        box.drop("day.csv", HEADING + row("S-1", y))
        box.drop("day.csv", HEADING + row("S-2", y))
    assert [(each["sample"], "sample_id" in each) for each in all_results(hub.http)] == [
        ("S-1", False),
        ("S-2", False),
    ]


def test_rows_that_a_restored_box_takes_again_together_are_stored_once(database_url, serve, hub, tmp_path):
    rows = [row(f"s{number}", spectrum("apple").y[0]) for number in range(5)]
    with serve() as box:
        box.drop("day.csv", HEADING + rows[0])
        backup, _ = back_up(box.service.settings, tmp_path / "b.zip")
        for count in (2, 3, 4):
            box.drop("day.csv", HEADING + b"".join(rows[:count]))
    box.write("day.csv", content := HEADING + b"".join(rows))
    for _ in range(2):
        go_back(box, backup)
        with serve() as box:
            wait_for(lambda: len(all_results(box.http)) == 5)
    with serve() as box:
        box.drop("day.csv", content.replace(b"s2,", b"lot-9,"))
    *there, corrected = all_results(hub.http)
    assert [each["sample"] for each in there] == [f"s{number}" for number in range(5)]
    assert corrected["corrects"] == there[2]["id"]
    assert hub.http.get(f"/spectra/{there[-1]['spectrum_id']}/original").content == content


def test_a_hold_follows_a_renamed_instrument_on_the_hub_and_back(database_url, serve, hub, tmp_path):
    with serve("old") as box:
        backup, _ = back_up(box.service.settings, tmp_path / "b.zip")
        box.post("/instruments/old/checks", claimed="apple")
        box.drop("CHECK-1.csv", export("pear"))
        hold = box.get("/instruments/old")["hold"]["id"]
    with serve("new"):
        pass
    assert hub.http.get("/boxes/bench").json()["on_hold"] == ["new"]
    assert len(hub.http.get("/checks", params={"instrument": "bench/new"}).json()["points"]) == 1
    go_back(box, backup)
    with serve("new") as box:
        drained(box)
        assert box.get("/instruments/new")["hold"]["id"] == hold


def test_a_repeated_arrival_with_fewer_results_is_bad_data(api, hub):
    api.service.ingest(Arrival([fruit()[:2]], None, key="k"))

    def send(count, first_digit):
        with api.service.database.read() as connection:
            batch = Batch("results", **outbox.read(connection, streams.RESULTS, 0, 2))
        for each in (*batch.rows, *batch.spectra, *batch.arrivals):
            each.update(
                {k: first_digit + each[k][1:] for k in each.keys() & {"id", "spectrum_id", "arrival_id"}}
            )
        raw = measurements.prepare("bench", batch, {})
        with hub.service.database.write() as connection:
            return measurements.store(connection, "bench", batch.rows[:count], raw)

    assert len(send(2, "a")) == 2
    with pytest.raises(DataError, match="another number of results"):
        send(1, "b")


def test_two_instruments_that_watch_one_table_both_reach_the_hub(box, hub):
    for name in "ab":
        packed = deltas.pack(b"rows", None)
        box.service.ingest(
            Arrival([fruit()[:2]], "fruit", name, packed=packed, file_name="day.csv", key=name)
        )
        drained(box)
    assert [each["instrument"] for each in all_results(hub.http)] == 2 * ["bench/a"] + 2 * ["bench/b"]
