"""A table that grows in a box's folder, as its hub has it."""

import pytest

from specsort.edge import measurements
from specsort.edge.batches import Batch
from specsort.errors import NotFoundError
from specsort.ingest import Arrival
from specsort.store import deltas, originals, spectra
from tests.edge.pair import BOX_KEY, drained, ids
from tests.service.watched import HEADING, apple, row
from tests.serving import all_results, fruit, running, wait_for


def test_only_the_new_rows_travel_and_the_hub_gives_every_original(hub, relay, tmp_path):
    (folder := tmp_path / "exports").mkdir()
    ftir = {"kind": "folder", "folder": folder, "settle_seconds": 0.02}
    states = [HEADING + b"".join(row(f"s{n}", apple(n)) for n in range(count)) for count in range(1, 6)]
    with running(tmp_path / "box", hub_url=relay.url, hub_key=BOX_KEY, instruments={"ftir": ftir}) as box:
        for count, state in enumerate([*states, states[-1].replace(b"s2,", b"lot-9,")], 1):
            (tmp_path / "draft").write_bytes(state)
            (tmp_path / "draft").replace(folder / "day.csv")
            wait_for(lambda count=count: len(ids(box)) == count)
        assert drained(box)["refused"] == 0
    *there, corrected = all_results(hub.http)
    assert [hub.http.get(f"/spectra/{each['spectrum_id']}/original").content for each in there] == states
    assert (corrected["sample"], corrected["corrects"]) == ("lot-9", there[2]["id"])
    with hub.service.database.read() as connection:
        assert sum(each.size for each in connection.execute(originals.originals.select())) < 1.1 * len(
            states[-1]
        )


def test_a_replaced_box_doubles_no_row_of_a_table_that_has_grown(hub, tmp_path):
    (folder := tmp_path / "exports").mkdir()
    ftir = {"kind": "folder", "folder": folder, "settle_seconds": 0.02}
    for name, count in (("old", 2), ("new", 3)):
        (folder / "day.csv").write_bytes(HEADING + b"".join(row(f"s{n}", apple(n)) for n in range(count)))
        with running(tmp_path / name, hub_url=hub.url, hub_key=BOX_KEY, instruments={"ftir": ftir}) as box:
            wait_for(lambda box=box, count=count: len(ids(box)) == count)
            drained(box)
    assert [result["sample"] for result in all_results(hub.http)] == ["s0", "s1", "s2"]


def test_the_arrivals_of_a_box_at_schema_007_are_taken():
    arrival = dict.fromkeys(["key", "fingerprint", "actor", "file_name"]) | {"original": b"raw"}
    arrival |= {"id": "0" * 32, "created_at": "2026-01-02T03:04:05.000000Z"}
    raw = measurements.prepare("box", Batch("results", arrivals=[arrival]), {})
    assert raw.arrivals["0" * 32].keys() == {column.name for column in spectra.arrivals.c}


def test_an_original_is_never_built_on_other_bytes_than_its_own(api):
    first = deltas.pack(b"a" * 99, None)
    second = deltas.pack(b"a" * 100, deltas.Original(first.digest, b"a" * 99))
    api.service.ingest(Arrival([fruit()[0]], None, packed=first._replace(original=b"b" * 99)))
    [result] = api.service.ingest(Arrival([fruit()[1]], None, packed=second, file_name="day.csv"))
    with pytest.raises(NotFoundError, match="earlier state"):
        originals.of_spectrum(api.service.database, result["spectrum_id"])
    api.service.ingest(Arrival([fruit()[0]], None, packed=first))
    assert originals.of_spectrum(api.service.database, result["spectrum_id"]) == ("day.csv", b"a" * 100)
