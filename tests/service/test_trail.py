"""What an auditor follows: a result to its file and model, and a model to its making and its activation."""

import csv
import io

import numpy as np
import pytest

import specsort
from specsort.review import exports
from specsort.store import models
from specsort_drivers.formats import read_all
from specsort_models.errors import IncompleteFileError
from tests.serving import AXIS, fruit, two_columns


def table(api, name, **query):
    text = api.http.get(f"/exports/{name}.csv", params=query).raise_for_status().content.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


def contents(part):
    return part.x, part.y[0], str(part.x_unit), str(part.y_unit)


def test_history_and_its_export_tell_the_file_the_model_and_a_reclassification(api, fruit_model):
    upload = {"file": ("=jar.csv", two_columns(AXIS, fruit(1).y[0]))}
    api.http.put("/models/other", content=fruit_model.to_bytes())
    for model in ("fruit", "other"):
        api.http.post(f"/models/{model}/classify", files=upload)
    api.http.post("/models/fruit/classify", json={"y": fruit(1).y[0].tolist()})
    found = [(r["file"], r["model"], r["reclassified"]) for r in api.http.get("/history").json()["results"]]
    assert found == [(None, "fruit", False), ("=jar.csv", "other", True), ("=jar.csv", "fruit", False)]
    assert [(row["file"], row["model"], row["reclassified"]) for row in table(api, "results")] == [
        ("", "fruit", "False"),
        ("'=jar.csv", "other", "True"),
        ("'=jar.csv", "fruit", "False"),
    ]


def test_spectra_of_several_axes_read_back_with_their_units(api, tmp_path):
    rng = np.random.default_rng(0)
    sent = {
        "=1+1": (AXIS, rng.random(120), "cm-1", "absorbance"),
        "same axis": (AXIS, 100 * rng.random(120), "cm-1", "percent transmittance"),
        "nir": (np.linspace(900, 1700, 228), np.r_[np.nan, rng.random(227)], "nm", "reflectance"),
        "bare": (np.arange(2000.0, 2050), rng.random(50), "um", "log(1/R)"),
    }
    for sample, (x, y, x_unit, y_unit) in sent.items():
        values = [None if np.isnan(value) else value for value in y.tolist()]
        body = {"x": x.tolist(), "y": values, "x_unit": x_unit, "y_unit": y_unit, "sample": sample}
        api.http.post("/models/fruit/classify", json=body)
    content, file = api.http.get("/exports/spectra.csv").content, tmp_path / "spectra.csv"
    for saved in (content, content.replace(b",", b";").replace(b".", b",")):
        file.write_bytes(saved)
        read = {part.samples[0]: contents(part) for part in read_all(file)}
        np.testing.assert_equal(read, sent)
    file.write_bytes(content[:-900])
    with pytest.raises(IncompleteFileError):
        read_all(file)

    axes = api.http.get("/history/axes").json()["axes"]
    assert sorted((axis["points"], axis["spectra"]) for axis in axes) == [(50, 1), (120, 2), (228, 1)]
    [nir] = [axis["id"] for axis in axes if axis["x_unit"] == "nm"]
    file.write_bytes(api.http.get("/exports/spectra.csv", params={"axis": nir}).content)
    one = specsort.read(file)
    np.testing.assert_equal(contents(one), sent["nir"])


def test_the_audit_trail_is_exported_whole_and_as_text(api, fruit_model, monkeypatch):
    monkeypatch.setattr(exports, "_ENTRIES_AT_ONCE", 2)
    api.http.put("/models/fruit", content=fruit_model.to_bytes())
    api.http.post("/models/fruit/activate", json={"version": 2, "reason": '=1+1;@A1, "better"'})
    assert [row["id"] for row in table(api, "audit")] == [
        e["id"] for e in api.http.get("/audit").json()["entries"]
    ]
    newest, *older = table(api, "audit", subject="fruit")
    assert (newest["reason"], newest["details"]) == ("'=1+1;'@A1, \"better\"", '{"version":2,"was":1}')
    assert [row["action"] for row in older] == ["model added"] * 2


@pytest.mark.parametrize("database_url", [None])
def test_a_roll_back_that_names_its_version_is_not_made_twice(api, fruit_model):
    for version in (2, 3):
        api.http.put("/models/fruit", content=fruit_model.to_bytes())
        model = api.http.post("/models/fruit/activate", json={"version": version}).json()
    assert model["previous_version"] == 2
    assert [api.http.post("/models/fruit/rollback", json={"version": 2}).status_code for _ in "12"] == [
        200,
        409,
    ]
    assert api.http.get("/models/fruit").json()["active_version"] == 2


@pytest.mark.parametrize("database_url", [None])
def test_a_comparison_names_a_dropped_class(api):
    spectra = fruit()
    fewer = specsort.train(spectra[spectra.labels != "plum"], recipe="pca-lda")
    api.http.put("/models/fruit", content=fewer.to_bytes())
    found = api.http.get("/models/fruit/versions/2/comparison").json()
    assert (found["dropped_classes"], found["new_classes"]) == (["plum"], [])


def test_a_version_that_was_kept_inactive_has_a_provenance_and_can_be_activated(api, fruit_model):
    manifest = fruit_model.manifest.model_dump(mode="json")
    models.add_version(
        api.service.database, "weak", fruit_model.to_bytes(), manifest, "a", activate=False, dataset="D"
    )
    found = api.http.get("/models/weak/versions/1/provenance").json()
    assert (found["dataset"], len(found["provenance"]["samples"])) == ("D", 36)
    assert api.http.get("/models/fruit/versions/1/provenance").json()["dataset"] is None
    assert api.http.get("/models/weak").json()["active_version"] is None
    one = {"y": fruit(1).y[0].tolist()}
    assert "No version" in api.http.post("/models/weak/classify", json=one).json()["detail"]
    assert api.http.post("/models/weak/rollback").status_code == 409
    api.http.post("/models/weak/activate", json={"version": 1})
    assert api.http.post("/models/weak/classify", json=one).status_code == 200
