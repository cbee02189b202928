"""What the service's training makes of a data set."""

import hashlib

import numpy as np

import specsort
from specsort_models.model import loads
from tests.datasets.test_material import folder, send, table
from tests.methods.test_training_api import ended, label, store
from tests.serving import AXIS, fruit, running
from tests.support import DATA, needs_data


def test_an_uploaded_table_is_kept_and_the_next_version_has_all_of_it(tmp_path):
    content = table(fruit(6))
    with running(tmp_path, job_workers=1) as api:
        first = ended(api, send(api, {"t.csv": content}, "train", "/models/fruit", recipe="pca-lda"))
        assert (first["result"]["dataset"], first["result"]["active"]) == ("fruit", True)
        label(api, store(api, fruit(2, seed=1)[:2]), "Apple", dataset="fruit")
        exclusion = {
            "samples": [{"sample": "pear-0-6", "label": "pear"}],
            "excluded": True,
            "reason": "mouldy",
        }
        assert api.http.post("/datasets/fruit/changes", json=exclusion).json()["excluded"] == 1
        ended(api, api.http.post("/models/fruit/train", json={"recipe": "pca-lda"}))
        model = loads(api.http.get("/models/fruit/versions/2").content)
        assert (model.manifest.classes, model.manifest.spectra) == (["apple", "pear", "plum"], 19)
        assert model.manifest.trained_by == first["created_by"]
        made_of = model.provenance.model_dump()
        assert made_of["sources"][0] == {"name": "t.csv", "sha256": hashlib.sha256(content).hexdigest()}
        assert made_of["exclusions"] == [
            {"sample": "pear-0-6", "label": "pear", "reason": "mouldy", "spectra": 1}
        ]

        other = table(fruit(6, seed=2)[:12].replace(x=AXIS + 5000))
        third = ended(api, send(api, {"u.csv": other}, "train", "/models/fruit", recipe="pca-lda"))["result"]
        assert third["dataset"] == "fruit 2"
        assert "lacks classes that the active one knows: plum" in third["warnings"][0]


def test_random_labels_of_replicates_give_chance_and_no_active_version(tmp_path):
    rng = np.random.default_rng(0)
    bottles = fruit(10)
    y = np.repeat(rng.normal(0, 0.02, bottles.y.shape) + bottles.y[0], 3, axis=0)
    spectra = bottles[np.arange(90) // 3].replace(
        y=y + rng.normal(0, 0.001, y.shape),
        labels=np.repeat(rng.permutation(["red", "white"] * 15), 3),
        samples=[f"wine-{row // 3:02}_{row % 3 + 1}" for row in range(90)],
    )
    with running(tmp_path, job_workers=1) as api:
        found = send(api, folder(spectra), "preview").json()
        assert sum(each["samples"] for each in found["classes"]) == 30
        result = ended(api, send(api, folder(spectra), "train", "/models/wine", recipe="pca-lda"))["result"]
        assert (result["validation"]["accuracy"] < 0.7, result["active"]) == (True, False)
        assert api.http.get("/datasets/wine/samples").json()["samples"][0]["sample"].endswith("_1")
    with running(tmp_path) as api:
        assert api.http.get("/models/wine").json()["active_version"] is None
        content = api.http.get("/models/wine/versions/1").content
        assert not api.http.put("/models/copy", content=content).json()["active"]


@needs_data
def test_an_exclusion_hides_no_run_of_replicates(tmp_path):
    meat = specsort.read(DATA / "labelled/meat.csv")
    with running(tmp_path, job_workers=1) as api:
        added = send(api, {"t.csv": table(meat, label=meat.labels)}, to="/datasets/meat").json()
        exclusion = {"spectrum_ids": added["spectrum_ids"][1::40], "excluded": True, "reason": "bubble"}
        api.http.post("/datasets/meat/changes", json=exclusion)
        ended(api, api.http.post("/models/meat/train", json={"recipe": "pca-lda"}))
        model = loads(api.http.get("/models/meat/versions/1").content)
    assert (model.manifest.spectra, model.manifest.samples, len(model.provenance.exclusions)) == (117, 60, 3)
