import logging
import os
import time
from datetime import UTC, datetime

import numpy as np
import pytest

from specsort.api.gateway import MAX_BODY_BYTES
from specsort.edge import measurements
from specsort.edge.forwarder import read_batch
from specsort.ingest import Arrival, ingest
from specsort.review.reclassifying import reclassify
from specsort.store import audit, labels, outbox
from specsort.store.columns import new_id, timestamp
from specsort_models.errors import DataError
from tests.edge.pair import BOX_KEY, classify, drained, ids, link
from tests.serving import AXIS, all_results, fruit, running, two_columns, wait_for


def test_a_result_is_on_the_hub_with_its_values_original_and_model(box, hub, database_url, fruit_model):
    y = fruit().y[:2]
    y[1, 5] = np.nan
    file = two_columns(AXIS, y[0])
    box.http.post("/models/fruit/classify", files={"file": ("é 1.csv", file)}).raise_for_status()
    box.service.ingest(Arrival([fruit()[:2].replace(y=y)], "fruit", "ftir"))
    box.service.ingest(Arrival([fruit()[0]], "absent", "ftir"))
    drained(box)

    here, there = all_results(box.http), all_results(hub.http)
    assert [result["verdict"] for result in there] == ["classified", "classified", "bad_scan", "unknown"]
    for own, copy in zip(here, there, strict=True):
        assert copy == own | {
            "box": "bench",
            "instrument": own["instrument"] and "bench/ftir",
            "model": "fruit@bench" if own["model_version"] else "absent",
            "box_model_version": own["model_version"],
        }
        spectra = [end.http.get(f"/spectra/{own['spectrum_id']}").json() for end in (box, hub)]
        assert all(spectra[0][name] == spectra[1][name] for name in ("x", "y", "y_unit", "metadata"))
    assert hub.http.get(f"/spectra/{here[0]['spectrum_id']}/original").content == file
    assert hub.http.get("/models/fruit@bench/versions/1").content == box.service.models.content("fruit", 1)
    with hub.service.database.read() as connection:
        entries = connection.execute(audit.audit.select().filter_by(subject="bench/fruit")).all()
    assert [(entry.actor, entry.action) for entry in entries] == [("bench/tests", "model added")]


def test_the_bench_answers_through_a_cut_and_lost_replies_double_nothing(box, hub, relay):
    drained(box)
    relay.mode = "cut"
    sent = [result["id"] for result in classify(box, 3)]
    state = wait_for(lambda: (state := link(box))["status"] == "offline" and state)
    assert (state["backlog"], state["oldest_waiting"]) == (3, all_results(box.http)[0]["created_at"])
    assert ids(hub) == []
    relay.mode = "deaf"
    wait_for(lambda: relay.lost_replies >= 3)
    relay.mode = "open"
    drained(box)
    assert ids(hub) == sent


def test_a_later_models_result_joins_the_spectrum_without_sending_it_again(box, hub, relay, fruit_model):
    [first] = box.service.ingest(Arrival([fruit()[0]], "fruit", original=os.urandom(2**20)))
    drained(box)
    box.service.models.add("other", fruit_model.to_bytes(), "tests")
    before = relay.bytes_sent
    reclassify(box.service.database, [first], box.service.models.get("other"))
    drained(box)
    given = hub.http.get(f"/spectra/{first['spectrum_id']}").json()["results"]
    assert [result["model"] for result in given] == ["fruit@bench", "other@bench"]
    assert relay.bytes_sent - before < 2**20


def test_an_arrival_as_large_as_a_request_may_be_travels_in_pieces(box, hub, relay, database_url):
    original = os.urandom(MAX_BODY_BYTES)
    results = box.service.ingest(Arrival([fruit()], "fruit", original=original))
    wait_for(lambda: relay.bytes_sent > MAX_BODY_BYTES / 2)
    relay.mode = "cut"
    wait_for(lambda: link(box)["status"] == "offline")
    relay.mode = "open"
    drained(box)
    assert ids(hub) == [result["id"] for result in results]
    assert hub.http.get(f"/spectra/{results[-1]['spectrum_id']}/original").content == original
    assert relay.bytes_sent < 1.5 * MAX_BODY_BYTES


@pytest.mark.parametrize("seed", range(3))
def test_batches_hold_whole_arrivals_and_leave_nothing_out(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(outbox, "_BATCH_BYTES", 5000)
    rng = np.random.default_rng(seed)
    with running(tmp_path) as box, box.service.database.read() as connection:
        arrivals = [Arrival([fruit()[: rng.integers(1, 9)]], None) for _ in range(20)]
        stored = [receipt.results for receipt in box.service.ingest.submit(arrivals).result()]
        head, mark, sent = outbox.heads(connection)["results"], 0, []
        while mark < head:
            last = outbox.batch_end(connection, outbox.RESULTS, mark, head, int(rng.integers(1, 12)))
            batch, mark = read_batch(connection, outbox.RESULTS, mark, last), last
            sent += [
                [row["id"] for row in batch.spectra if row["arrival_id"] == arrival["id"]]
                for arrival in batch.arrivals
            ]
    assert sent == [[result["spectrum_id"] for result in results] for results in stored]


@pytest.mark.parametrize("fault", [DataError("No plums."), RuntimeError("a bug")])
def test_a_refused_record_is_listed_holds_up_nothing_and_comes_later(box, hub, relay, monkeypatch, fault):
    def fussy(connection, box, new, raw):
        if any(result["sample"] == "plum" for result in new):
            raise fault
        return store(connection, box, new, raw)

    store = measurements.store
    drained(box)
    monkeypatch.setattr(measurements, "store", fussy)
    # Uvicorn drops the connection once it has logged a failure, and the box's next request can come first.
    monkeypatch.setattr(logging.getLogger("uvicorn.error"), "error", lambda *_, **__: time.sleep(0.05))
    relay.mode = "cut"
    good = classify(box) + classify(box)
    bad = classify(box, 2, "plum")
    good += classify(box)
    relay.mode = "open"
    wait_for(lambda: drained(box)["refused"] == 2)
    assert ids(hub) == [result["id"] for result in good]
    [refusal] = hub.http.get("/boxes/bench").json()["refusals"]
    assert (refusal["id"], refusal["records"]) == (bad[-1]["id"], 2)
    assert refusal["reason"] == "No plums." or "unexpectedly" in refusal["reason"]

    monkeypatch.setattr(measurements, "store", store)
    hub.http.post("/boxes/bench/retry").raise_for_status()
    wait_for(lambda: link(box)["refused"] == 0)
    assert ids(hub) == [result["id"] for result in good + bad]


def test_labels_samples_checks_and_holds_read_the_same_on_the_hub(hub, tmp_path, fruit_model, database_url):
    (tmp_path / "exports").mkdir()
    ftir = {"kind": "folder", "folder": tmp_path / "exports", "model": "fruit"}
    with running(tmp_path / "box", hub_url=hub.url, hub_key=BOX_KEY, instruments={"ftir": ftir}) as box:

        def measure_an_apple(path, **opened):
            sample = box.http.post(path, json=opened | {"replicates": 1}).raise_for_status().json()
            return sample["id"], *box.service.ingest(
                Arrival([fruit()[0].replace(samples=None)], "fruit", "ftir")
            )

        box.service.models.add("fruit", fruit_model.to_bytes(), "tests")
        measure_an_apple("/instruments/ftir/checks", claimed="pear")
        sample, result = measure_an_apple(
            "/samples", sample="S1", lot="L1", claimed="apple", instrument="ftir"
        )
        with box.service.database.write() as connection:
            labels.add(connection, "fruit", [result["spectrum_id"]], "apple", None, "ann")
        drained(box)
        assert hub.http.get(f"/samples/{sample}").json()["verdict"] == "on_hold"
        measure_an_apple("/instruments/ftir/checks", claimed="apple")
        box.http.post("/instruments/ftir/release", json={"reason": "cleaned"}).raise_for_status()
        assert drained(box)["refused"] == 0

    there = hub.http.get(f"/samples/{sample}").json()
    assert (there["verdict"], there["instrument"], there["actor"]) == (
        "conforms",
        "bench/ftir",
        "bench/first",
    )
    points = hub.http.get("/checks", params={"instrument": "bench/ftir"}).json()["points"]
    assert [point["passed"] for point in points] == [False, True]
    assert [found["id"] for found in hub.http.get("/history?lot=L1").json()["results"]] == [result["id"]]
    assert hub.http.get(f"/results/{result['id']}/recomputation").json()["same"]
    assert hub.http.get(f"/samples/{sample}/report").is_success
    with hub.service.database.read() as connection:
        [label] = connection.execute(labels.labels.select())
    assert (label.spectrum_id, label.label, label.actor) == (result["spectrum_id"], "apple", "bench/ann")
    assert hub.http.get("/datasets/fruit").json()["classes"] == [
        {"label": "apple", "spectra": 1, "samples": 1}
    ]


def test_a_sample_whose_replicate_was_refused_has_no_verdict_until_that_arrives(box, hub, monkeypatch):
    def fussy(connection, box, new, raw):
        if new:
            raise DataError("Not today.")
        return []

    store = measurements.store
    monkeypatch.setattr(measurements, "store", fussy)
    # Uvicorn drops the connection once it has logged a failure, and the box's next request can come first.
    monkeypatch.setattr(logging.getLogger("uvicorn.error"), "error", lambda *_, **__: time.sleep(0.05))
    opened = {"sample": "S1", "claimed": "apple", "model": "fruit", "replicates": 1}
    path = f"/samples/{box.http.post('/samples', json=opened).raise_for_status().json()['id']}"
    box.http.post(f"{path}/files", files={"file": two_columns(AXIS, fruit().y[0])}).raise_for_status()
    wait_for(lambda: drained(box)["refused"] == 2)
    assert hub.http.get(path).json()["state"] == "open"
    assert hub.http.get("/samples").is_success
    monkeypatch.setattr(measurements, "store", store)
    hub.http.post("/boxes/bench/retry").raise_for_status()
    wait_for(lambda: link(box)["refused"] == 0)
    assert hub.http.get(path).json()["verdict"] == box.http.get(path).json()["verdict"] == "conforms"


def test_a_clock_that_jumps_by_years_changes_neither_the_order_nor_the_last_contact(box, hub, monkeypatch):
    for year in (2099, 1971, 2030):
        moment = datetime(year, 1, 1, tzinfo=UTC)
        monkeypatch.setattr(ingest, "timestamp", lambda moment=moment: timestamp(moment))
        monkeypatch.setattr(ingest, "new_id", lambda year=year: f"{year}{new_id()[4:]}")
        classify(box, 2)
    drained(box)
    assert ids(hub) == ids(box)
    assert [result["created_at"][:4] for result in all_results(hub.http)[::2]] == ["2099", "1971", "2030"]
    assert hub.http.get("/boxes/bench").json()["status"] == "online"


def test_a_backlog_of_many_batches_arrives_in_order_through_lost_replies(
    box, hub, relay, database_url, monkeypatch
):
    monkeypatch.setattr(outbox, "_BATCH_BYTES", 20_000)
    relay.mode = "cut"
    arrivals = [Arrival([fruit()[n % 36]], "fruit", sample=f"é\0{n}", original=b"%d" % n) for n in range(150)]
    box.service.ingest.submit(arrivals).result()
    relay.mode = "deaf"
    wait_for(lambda: relay.lost_replies >= 2)
    relay.mode = "open"
    drained(box)
    own = {"model": "fruit@bench", "box": "bench", "box_model_version": 1}
    assert all_results(hub.http) == [result | own for result in all_results(box.http)]
