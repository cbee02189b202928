"""A standard's spectrum never counts for a lot's sample, nor the reverse."""

import os
import time
from datetime import UTC, datetime, timedelta

from specsort.store.columns import timestamp
from specsort.store.standards import turns
from tests.standards.units import SHELF, export, on_second, table


def open_sample(lab, sample="S-1", **source):
    order = {"sample": sample, "claimed": "pear", "replicates": 1} | (source or {"instrument": "ftir"})
    return lab.http.post("/samples", json=order)


def test_exports_count_only_while_they_are_awaited(lab):
    route, (one, two, three, *_) = lab.draft("ftir")
    assert "standard" not in lab.drop(f"{one}.csv", export(sample=one))
    lab.http.put(f"{route}/measuring").raise_for_status()
    assert "measuring standards" in open_sample(lab).json()["detail"]
    assert lab.drop(f"{one.upper()}_2.csv", export(sample=one))["standard"]
    lab.drop(f"{two}.csv", export(sample=two))
    for name in ("S-7.csv", "scan_001.csv"):
        assert "standard" not in lab.drop(name, export("pear"))
    assert "standard" not in lab.drop(f"{three}.csv", export("pear"), age=3600)
    assert lab.counts(route) == {one: 1, two: 1}

    assert lab.http.put(f"{route}/measuring", json={"sample": three}).json()["measuring"]["sample"] == three
    time.sleep(0.02)  # a file's time is coarser than the clock
    assert lab.drop("scan_002.csv", export(sample=three))["sample"] == three
    assert lab.get(route)["measuring"] is None
    assert "standard" not in lab.drop("scan_003.csv", export("pear"))
    assert lab.counts(route) == {one: 1, two: 1, three: 1}

    lab.post(f"/samples/{open_sample(lab).json()['id']}/cancel", reason="Its export did not come")
    assert "may still come" in lab.http.put(f"{route}/measuring", json={"sample": one}).json()["detail"]
    lab.http.put(f"{route}/measuring").raise_for_status()


def test_a_late_export_of_a_standard_is_no_replicate_of_a_lot_with_its_id(lab):
    route, (name, *_) = lab.draft("ftir")
    lab.http.put(f"{route}/measuring").raise_for_status()
    (late := lab.folder.parent / "late.csv").write_bytes(content := export(sample=name))
    # Older than a slow clock explains, so its own time counts however long this test takes.
    written = datetime.now(UTC) - timedelta(minutes=10)
    os.utime(late, (written.timestamp(),) * 2)
    with lab.service.database.write() as connection:
        connection.execute(turns.update().values(began_at=timestamp(written - timedelta(minutes=1))))
    with lab.client("operator") as operator:
        operator.delete(f"{route}/measuring").raise_for_status()
    sample = open_sample(lab, name).json()
    lab.deliver(late, f"{name}.csv")
    assert lab.counts(route) == {name: 1}
    # One that is only a little late is dated by its arrival, and goes to a person.
    lab.drop(f"{name}_2.csv", export(sample=name))
    shown = lab.get(f"/samples/{sample['id']}")
    assert (shown["replicates"], "late export of a standard" in shown["skipped"][-1]["reason"]) == ([], True)

    uploads = open_sample(lab, model="fruit").json()
    refused = lab.http.post(f"/samples/{uploads['id']}/files", files={"file": ("copy.csv", content)})
    assert (refused.status_code, "of a standard" in refused.text) == (409, True)


def test_a_replicate_is_no_standard(lab):
    route, (name, *_) = lab.draft("ftir")
    open_sample(lab).raise_for_status()
    assert "still open" in lab.http.put(f"{route}/measuring").json()["detail"]
    # An upload needs no instrument, and the open sample does not take it.
    lab.http.post(f"{route}/files", files={"file": (f"{name}.csv", export(sample=name))}).raise_for_status()
    replicate = lab.drop("S-1.csv", content := export("pear"))
    assert "sample_id" in replicate
    for refused in (
        lab.http.post(f"{route}/results", json={"sample": name, "results": [replicate["id"]]}),
        lab.http.post(f"{route}/files", files={"file": (f"{name}_2.csv", content)}),
    ):
        assert (refused.status_code, "replicate of S-1" in refused.text) == (409, True)
    assert lab.counts(route) == {name: 1}


def test_repeats_and_slips(lab):
    route, (one, two, *_) = lab.draft()
    for _ in range(2):
        lab.http.post(f"{route}/scans", json={"sample": one}, headers={"Idempotency-Key": "k"})
    file = {"file": ("/day 1\\x.csv", export(sample=two))}
    assert "named after a standard" in lab.http.post(f"{route}/files", files=file).text
    for _ in range(2):
        lab.http.post(f"{route}/files", files=file, data={"sample": two}).raise_for_status()
    assert lab.http.post(f"{route}/files", files=file, data={"sample": one}).status_code == 409
    assert "first instrument" in lab.http.post(f"{route}/files", files={"file": ("t.csv", table(SHELF))}).text
    assert lab.http.post(f"{route}/scans", json={"sample": "nothing"}).status_code == 404
    assert lab.counts(route) == {one: 1, two: 1}
    assert len(lab.get("/results")["results"]) == 2
    assert open_sample(lab, instrument="second").is_success
    assert lab.http.post(f"{route}/scans", json={"sample": one}).status_code == 409


def test_stored_results_of_both_instruments_make_pairs(lab):
    route, _ = lab.draft(count=0)
    for name, label in zip(SHELF.samples[::6].tolist(), SHELF.labels[::6].tolist(), strict=True):
        ids = [lab.scan(label, on, sample=name)["id"] for on in ("first", "second")]
        lab.post(f"{route}/standards", sample=f"R/{name}")
        lab.post(f"{route}/results", sample=f"r/{name}", results=ids)
    lab.post(f"{route}/accept", reason="From the history")
    assert lab.scan("plum")["label"] == "plum"


def test_a_table_of_known_samples_is_enough(lab):
    route, _ = lab.draft(count=0, paired=False)
    assert "no class" in lab.http.post(f"{route}/standards", json={"sample": "A", "label": "fig"}).text
    assert "Give the class" in lab.http.post(f"{route}/standards", json={"sample": "A"}).text
    lab.http.post(
        f"{route}/files", files={"file": ("t.csv", table(on_second(SHELF[::4])))}
    ).raise_for_status()
    lab.post(f"{route}/accept", reason="New season")
    assert lab.scan("plum")["label"] == "plum"
