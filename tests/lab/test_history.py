import csv
import io
import random
import tracemalloc

import numpy as np
import pytest

import specsort
from specsort.review import exports
from specsort.review.reclassifying import reclassify
from specsort.spreadsheets import as_text
from specsort.store import results
from specsort.store.history import Filters, Search
from tests.lab.bench import spectrum
from tests.serving import AXIS, fruit

CHOICES = {
    "sample": ["S-1", "s-1 ", "Straße", "long" * 60, None],
    "lot": ["L1", "100%", None],
    "nearest": ["apple", "Pear", None],
    "verdict": ["classified", "ambiguous", "unknown"],
    "instrument": ["probe", "box/ftir", None],
}


def add_results(lab, count, chance):
    """Results in no order of time, as a hub gets them, and with many at one moment."""
    template = lab.post("/models/fruit/classify", y=spectrum("apple").y[0].tolist())["results"][0]
    made = [
        template
        | {name: chance.choice(values) for name, values in CHOICES.items()}
        | {
            "id": f"r{index}",
            "created_at": f"2020-01-0{chance.randint(1, 5)}T0{chance.randint(0, 2)}:00:00.000000Z",
        }
        for index in range(count)
    ]
    with lab.service.database.write() as connection:
        connection.execute(results.results.insert(), [results.to_row(result) for result in made])
    return [template, *made]


def table(lab, name, **filters):
    text = lab.http.get(f"/exports/{name}.csv", params=filters).content.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


def test_paging_through_any_search_matches_a_plain_filter(lab):
    chance = random.Random(1)
    stored = sorted(add_results(lab, 300, chance), key=lambda result: result["created_at"])[::-1]
    for _ in range(40):
        wanted = {
            name: chance.choice(CHOICES[name][:-1])
            for name in chance.sample(list(CHOICES), chance.randint(0, 3))
        }
        since, until = chance.choice([("", ""), ("2020-01-02", "2020-01-03"), ("2020-01-04", "")])
        expected = [
            result["id"]
            for result in stored
            if all(
                (result.get(name) or "").strip().lower() == value.strip().lower()
                for name, value in wanted.items()
            )
            and since <= result["created_at"][:10] <= (until or "9")
        ]
        query = {name.replace("nearest", "class"): value for name, value in wanted.items()}
        query |= {"since": since, "until": until}
        found, before = [], ""
        while before is not None:
            page = lab.get("/history", **query, before=before, limit=25)
            found, before = found + [result["id"] for result in page["results"]], page["next"]
        assert found == expected, query
    assert [row["id"] for row in table(lab, "results", **query)] == expected
    hour = lab.get("/history", since="2020-01-02T02:00:00+01:00", until="2020-01-02T02:00:00Z")["results"]
    assert {result["created_at"][:13] for result in hour} == {"2020-01-02T01"}
    assert lab.get("/history/choices") == {"instruments": ["box/ftir", "probe"], "classes": ["Pear", "apple"]}
    assert lab.get("/history", sample="\0", lot="\0")["results"] == []


@pytest.mark.parametrize("query", ["since=01/02/2026", "until=9999-12-31", "before=7", "verdict=good"])
def test_a_search_that_cannot_be_understood_is_refused(small_lab, query):
    assert small_lab.http.get(f"/history?{query}").status_code == 422


def test_exported_spectra_read_back_exactly_and_come_once(lab, tmp_path):
    sent = fruit(per_class=70)
    given = lab.post(
        "/models/fruit/classify", y=sent.y.tolist(), sample=sent.samples.tolist(), y_unit="absorbance"
    )
    service = lab.service
    version = service.models.add("fruit", service.models.content("fruit", 1), "tests")
    reclassify(service.database, given["results"][:5], service.models.get("fruit", version))
    (file := tmp_path / "spectra.csv").write_bytes(lab.http.get("/exports/spectra.csv").content)
    read = specsort.read(file)
    assert np.array_equal(read.x, AXIS) and read.labels is None
    assert np.array_equal(read.y[np.argsort(read.samples)], sent.y[np.argsort(sent.samples)])
    assert len(table(lab, "results")) == len(sent) + 5
    assert table(lab, "spectra", sample="nobody") == []


def test_spectra_on_different_axes_share_one_table(small_lab):
    for x, y in (([1, 2, 3], [0.1, None, 0.3]), ([2, 4], [5.0, 6.0])):
        small_lab.http.post("/models/fruit/classify", json={"x": x, "y": y})
    cells = [[row[x] for x in ("1.0", "2.0", "3.0", "4.0")] for row in table(small_lab, "spectra")]
    assert cells == [["", "5.0", "", "6.0"], ["0.1", "NaN", "0.3", ""]]


def test_samples_are_exported_with_their_verdicts(small_lab, monkeypatch):
    monkeypatch.setattr(exports, "_SAMPLES_AT_ONCE", 1)
    first = small_lab.measure("apple", "apple", sample="A", lot="L")
    small_lab.measure("apple", sample="B")
    small_lab.measure("pear", sample="C", lot="l")
    rows = table(small_lab, "samples", lot="L")
    verdicts = [(row["sample"], row["verdict"], row["replicates"]) for row in rows]
    assert verdicts == [("C", "does_not_conform", "1"), ("A", "conforms", "2")]
    assert [row["gate_score_sd"] for row in rows] == ["", str(first["spread"]["gate_score"]["sd"])]


def test_users_text_stays_text_in_exports_and_the_report(small_lab):
    markup = "<img src=x onerror=alert(1)>"
    small_lab.measure("apple", sample="=1+1", lot='@a,"b"')
    for name in ("results", "spectra", "samples"):
        assert [(row["sample"], row["lot"]) for row in table(small_lab, name)] == [("'=1+1", '\'@a,"b"')]
    assert [as_text(cell) for cell in ("a;=1", " -2", "a-b", -2.5)] == ["a;'=1", "' -2", "a-b", -2.5]
    sample = small_lab.measure("apple", sample=markup, lot=markup)
    small_lab.post(f"/samples/{sample['id']}/override", verdict="inconclusive", reason=markup)
    report = small_lab.http.get(f"/samples/{sample['id']}/report").text
    assert "<img" not in report and "&lt;img src=x" in report and "apple, pear, plum" in report


def test_an_export_holds_no_more_than_a_page_in_memory(small_lab):
    add_results(small_lab, 10_000, random.Random(0))
    database = small_lab.service.database

    def peak(until):
        search = Search(database, Filters(until=until))
        tracemalloc.start()
        try:
            assert sum(map(len, exports.results_csv(search))) > 100_000
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak("2021") < 1.5 * peak("2020-01-02T01")
