"""Reference values, from a table, a file of values or typed, to a model and its results."""

import csv
import io

import numpy as np
import pytest

from specsort_models.model import loads
from tests.datasets.test_material import send
from tests.methods.test_training_api import ended
from tests.serving import running

X = np.linspace(900, 1700, 60)


def mixtures(count=30, seed=0):
    """Spectra, and the fat that is in them."""
    rng = np.random.default_rng(seed)
    fat = rng.uniform(1, 9, count).round(2)
    water, band = (np.exp(-(((X - centre) / 70) ** 2)) for centre in (1450, 1200))
    return 0.3 + water + 0.02 * fat[:, None] * band + rng.normal(0, 2e-4, (count, len(X))), fat


def table(y, **columns):
    rows = [["sample", *columns, *X]]
    rows += [[f"m{at:02}", *(own[at] for own in columns.values()), *row] for at, row in enumerate(y)]
    return "\n".join(",".join(map(str, row)) for row in rows).encode()


def values_of(api):
    samples = api.http.get("/datasets/d/samples", params={"limit": 100}).json()["samples"]
    return {each["sample"]: each["quantities"] for each in samples}


def add(api, content, route="files", **fields):
    return send(api, {"t.csv": content}, route, "/datasets/d", **fields)


def typed(api, quantity="fat", **values):
    return api.http.post("/datasets/d/values", json={"quantity": quantity, "values": values})


def test_a_typed_correction_outlasts_the_same_file_but_not_a_new_value(api):
    y, fat = mixtures(4)
    content = table(y, fat=[*fat[:3], ""])
    shown = add(api, content, "preview", quantity="fat (%)").json()
    assert shown["numeric_columns"] == ["fat"]
    assert shown["quantities"] == [
        {"name": "fat", "unit": "%", "samples": 3, "low": min(fat[:3]), "high": max(fat[:3])}
    ]
    assert add(api, content, quantity="fat (%)").json()["added"] == 4
    assert typed(api, "FAT", m00=2.5, m01=None, m02=fat[2], m03=0).json() == dict.fromkeys(
        ["added", "changed", "removed", "known"], 1
    )
    assert add(api, content, quantity="fat").json()["known"] == 4
    assert values_of(api) == {"m00": {"fat": 2.5}, "m01": {}, "m02": {"fat": fat[2]}, "m03": {"fat": 0}}
    assert add(api, table(y, fat=[7, *fat[1:3], ""]), quantity="fat").json()["changed"] == 1
    assert values_of(api)["m00"] == {"fat": 7}

    exclusion = {"samples": [{"sample": "m00", "label": "(no class)"}], "excluded": True, "reason": "Sour."}
    after = api.http.post("/datasets/d/changes", json=exclusion).json()
    assert after["quantities"] == [{"name": "fat", "unit": "%", "samples": 2}]
    entries = api.http.get("/audit", params={"subject": "d"}).json()["entries"]
    [entry] = [each for each in entries if each["action"] == "reference values entered"]
    assert entry["details"]["values"][0] == {
        "sample": "m00",
        "quantity": "fat",
        "value": 2.5,
        "was": [fat[0]],
    }

    assert "in %, and these values are in g/L" in typed(api, "fat (g/L)", m02=30).json()["detail"]
    assert typed(api, m02=1, stranger=1).status_code == 409
    assert typed(api, m02="much").status_code == 422
    assert values_of(api)["m02"] == {"fat": fat[2]}


def test_a_file_of_values_is_joined_by_sample_id_and_classes_stay(api):
    y, _ = mixtures(4)
    values = b"Sample;fat (%);salt\nM02;3,5;\nm00;1,25;2\nother;9;9\n"
    expected = {"m00": {"fat": 1.25, "salt": 2}, "m01": {}, "m02": {"fat": 3.5}, "m03": {}}
    add(api, table(y), label="milk").raise_for_status()
    assert add(api, values, "values/file").json()["added"] == 3
    assert values_of(api) == expected

    files = [("file", ("t.csv", table(y))), ("file", ("v.csv", values)), ("values", ("v.csv", values))]
    assert api.http.post("/datasets/d/files", files=files).json()["known"] == 4
    assert [each["label"] for each in api.http.get("/datasets/d").json()["classes"]] == ["milk"]


def test_a_model_without_classes_in_every_route(tmp_path):
    (y, fat), (new, truth) = mixtures(), mixtures(5, seed=1)
    with running(tmp_path, job_workers=1) as api:
        sent = send(api, {"t.csv": table(y, fat=fat)}, "train", "/models/d", quantity="fat (%)", recipe="pls")
        first = ended(api, sent)["result"]
        assert (first["active"], first["validation"]) == (True, None)
        assert first["quantities"][0]["validation"]["r2"] > 0.99
        results = api.http.post("/models/d/classify", json={"y": [*new.tolist(), np.sin(X).tolist()]})
        *good, foreign = results.json()["results"]
        assert [each["quantities"]["fat"]["value"] for each in good] == pytest.approx(truth, abs=0.1)
        assert foreign["quantities"]["fat"]["value"] is None
        assert len(api.http.get("/history", params={"verdict": "measured"}).json()["results"]) == 5
        rows = csv.DictReader(io.StringIO(api.http.get("/exports/results.csv").content.decode("utf-8-sig")))
        row = next(row for row in rows if row["id"] == good[0]["id"])
        assert float(row["quantities.fat.low"]) == good[0]["quantities"]["fat"]["low"]
        assert row["quantities.fat.unit"] == "%"
        for result in (good[0], foreign):
            api.http.get(f"/results/{result['id']}/explanation").raise_for_status()
            assert api.http.get(f"/results/{result['id']}/recomputation").json()["same"]
        for route in ("datasets/d/plot", "models/d/versions/1/report", "models/d/versions/1/provenance"):
            api.http.get(f"/{route}").raise_for_status()

        typed(api, **{f"m{at:02}": value + 1 for at, value in enumerate(fat)}).raise_for_status()
        typed(api, "salt", m00=1).raise_for_status()
        second = ended(api, api.http.post("/models/d/train", json={"recipe": "pls"}))["result"]
        assert "salt was left out" in second["warnings"][0]
        assert loads(api.http.get("/models/d/versions/2").content).quantities == ["fat"]
        [shift] = api.http.get("/models/d/versions/2/comparison").json()["quantities"]
        assert (shift["spectra"], shift["outside"], shift["mean"]) == (5, 5, pytest.approx(1, abs=0.02))


def replicates(api, **columns):
    """Two scans each of the samples a and b, and their ids."""
    content = table(mixtures(4)[0], **columns)
    for old, new in zip([b"m00", b"m01", b"m02", b"m03"], [b"a", b"a", b"b", b"b"], strict=True):
        content = content.replace(old, new)
    return add(api, content, quantity="fat (g/100 g)").json()["spectrum_ids"]


def test_a_value_can_be_typed_again_after_the_scan_that_had_it_is_excluded(api):
    ids = replicates(api, fat=[3, "", 7, ""])
    exclusion = {"spectrum_ids": ids[:1], "excluded": True, "reason": "A bubble."}
    api.http.post("/datasets/d/changes", json=exclusion).raise_for_status()
    assert values_of(api)["a"] == {}
    assert typed(api, a=3).json()["added"] == 1
    assert values_of(api)["a"] == {"fat": 3}


def test_a_scan_that_leaves_its_sample_leaves_that_samples_value(api):
    ids = replicates(api, fat=[3, 3, 7, 7])
    api.http.post("/datasets/d/changes", json={"spectrum_ids": ids[:1], "sample": "b"}).raise_for_status()
    assert values_of(api) == {"a": {"fat": 3}, "b": {"fat": 7}}
    whole = {"samples": [{"sample": "a", "label": "(no class)"}], "sample": "c"}
    api.http.post("/datasets/d/changes", json=whole).raise_for_status()
    assert values_of(api) == {"b": {"fat": 7}, "c": {"fat": 3}}


def test_a_quantity_keeps_its_unit_as_first_spelled(api):
    replicates(api, fat=[3, 3, 7, 7])
    typed(api, "fat (g/100g)", a=4).raise_for_status()
    assert api.http.get("/datasets/d").json()["quantities"][0]["unit"] == "g/100 g"
    two_units = {"quantity": "fat (g/kg)", "unit": "g/100 g", "values": {"a": 40}}
    assert api.http.post("/datasets/d/values", json=two_units).status_code == 422
