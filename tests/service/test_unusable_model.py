"""An active version that this release cannot load, as a newer replica would write."""

import json

import pytest

from specsort.store import models
from tests.lab.bench import export, open_lab
from tests.robustness.mutation import unzipped, zipped
from tests.serving import fruit, running, wait_for
from tests.specim.cubes import belt_model, small_belt


def activate_a_newer_file(service, name, model):
    members = unzipped(model.to_bytes())
    manifest = json.loads(members["manifest.json"])
    manifest["outputs"][0]["head"] = "future"
    with service.database.write() as connection:
        content = zipped(members | {"manifest.json": json.dumps(manifest)}, 0)
        version = models.add_version(connection, name, content, manifest, "tests")
        models._activate(connection, name, version, "tests", None)
    wait_for(lambda: service.models.active(name) == version)


@pytest.fixture
def lab(tmp_path, fruit_model):
    with open_lab(tmp_path, fruit_model) as lab:
        activate_a_newer_file(lab.service, "fruit", fruit_model)
        yield lab


def test_an_export_is_stored_with_the_reason(lab):
    result = lab.drop("a.csv", content := export("apple"))
    assert (result["verdict"], result["error"], result["model_version"]) == ("unknown", "no_model", None)
    assert "Version 2 of fruit cannot be loaded" in result["reason"] and "'future'" in result["reason"]
    assert lab.http.get(f"/spectra/{result['spectrum_id']}/original").content == content
    assert all("cannot be loaded" in each["message"] for each in lab.get("/instruments")["instruments"])
    lab.post("/models/fruit/rollback")
    assert lab.drop("b.csv", export("apple"))["label"] == "apple"


def test_a_request_is_told_to_try_again(lab):
    assert lab.http.post("/models/fruit/classify", json={"y": fruit().y[0].tolist()}).status_code == 503


def test_a_capture_waits_for_a_version_that_loads(tmp_path):
    small_belt().record(tmp_path / "in/a", 48)
    table = {"kind": "specim-folder", "folder": tmp_path / "in", "model": "m", "settle_seconds": 0.05}

    def prepare(service):
        service.models.add("m", belt_model().to_bytes(), "tests")
        activate_a_newer_file(service, "m", belt_model())

    with running(tmp_path / "data", prepare, instruments={"rig": table}) as api:
        [waiting] = wait_for(lambda: api.http.get("/instruments/rig").json()["unreadable"])
        assert "can be loaded" in waiting["reason"]
        api.http.post("/models/m/rollback").raise_for_status()
        assert wait_for(lambda: api.http.get("/results").json()["results"])[0]["model_version"] == 1
