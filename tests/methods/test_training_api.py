import pytest
from numpy.testing import assert_allclose

import specsort
from specsort_models.model import loads
from tests.serving import fruit, running, two_columns, wait_for


def store(api, spectra):
    body = {"y": spectra.y.tolist(), "sample": spectra.samples.tolist(), "y_unit": "absorbance"}
    return [
        result["spectrum_id"]
        for result in api.http.post("/models/fruit/classify", json=body).json()["results"]
    ]


def label(api, ids, name, dataset="orchard", **more):
    return api.http.post(f"/datasets/{dataset}/labels", json={"spectrum_ids": ids, "label": name, **more})


def ended(api, reply):
    assert reply.status_code == 202, reply.text

    def finished():
        job = api.http.get(f"/jobs/{reply.json()['id']}").json()
        return job["finished_at"] and job

    return wait_for(finished, 200)


@pytest.fixture
def lab(tmp_path):
    """A service on SQLite alone."""
    with running(tmp_path) as served:
        yield served


def test_the_newest_label_counts(api):
    ids = store(api, fruit(2))
    label(api, ids[:4], "apple")
    label(api, ids[2:], " pear ", sample="one crate", reason="looked again")
    label(api, ids[:1], "ripe", dataset="ripeness")
    assert label(api, ids[5:], None).json()["classes"] == [
        {"label": "apple", "spectra": 2, "samples": 2},
        {"label": "pear", "spectra": 3, "samples": 1},
    ]
    assert [found["name"] for found in api.http.get("/datasets").json()["datasets"]] == [
        "orchard",
        "ripeness",
    ]
    first = api.http.get("/datasets/orchard/labels", params={"limit": 2}).json()
    rest = api.http.get("/datasets/orchard/labels", params={"after": first["next"]}).json()
    assert [entry["spectrum_id"] for entry in first["labels"] + rest["labels"]] == ids[:5]
    [one] = api.http.get("/datasets/orchard/labels", params={"spectrum_id": [ids[2], ids[5]]}).json()[
        "labels"
    ]
    assert (one["label"], one["sample"], one["reason"]) == ("pear", "one crate", "looked again")


def test_labelling_is_all_or_nothing(api):
    ids = store(api, fruit(1))
    assert label(api, [*ids, "no\0such"], "apple").status_code == 404
    assert label(api, ids, "  ").status_code == 422
    assert label(api, ids, "apple", dataset="a@b").status_code == 422
    assert api.http.get("/datasets/orchard").json()["classes"] == []


def test_training_from_stored_spectra_gives_the_model_that_python_gives(api):
    spectra = fruit(6, seed=2)
    ids = store(api, spectra)
    for index, name in enumerate(["apple", "pear", "plum"]):
        label(api, ids[6 * index : 6 * index + 6], name, dataset="fruit")
    job = ended(api, api.http.post("/models/fruit/train", json={"recipe": "pca-lda", "seed": 3}))
    assert (job["state"], job["error"], job["result"]["version"]) == ("succeeded", None, 2)
    assert api.http.get("/models/fruit").json()["active_version"] == 1
    served, local = (
        loads(api.http.get("/models/fruit/versions/2").content),
        specsort.train(spectra, "pca-lda", seed=3),
    )
    assert_allclose(served.classify(fruit()).membership, local.classify(fruit()).membership, atol=1e-9)
    report = api.http.get(api.url + job["result"]["report"])
    assert "Training report" in report.text
    assert "default-src 'none'" in report.headers["content-security-policy"]
    assert "Model report" in api.http.get("/models/fruit/versions/1/report").text
    assert api.http.get("/models/fruit/versions/3/report").status_code == 404
    assert api.http.get("/jobs", params={"subject": "fruit"}).json() == {"jobs": [job]}
    assert api.http.post(f"/jobs/{job['id']}/cancel").status_code == 409


def test_training_from_uploaded_class_folders(lab):
    spectra = fruit(4)
    rows = zip(spectra.labels, spectra.samples, spectra.y, strict=True)
    files = [("file", (f"{name}/{sample}.csv", two_columns(spectra.x, y))) for name, sample, y in rows]
    recipe = '[[steps]]\nmethod = "PLSDA"\nn_components = 3'
    reply = lab.http.post("/models/new/train", files=files, data={"recipe_toml": recipe, "x_unit": "cm-1"})
    unreadable = lab.http.post(
        "/models/new/train", files={"file": ("empty.csv", b"")}, data={"recipe": "milk"}
    )
    result = ended(lab, reply)["result"]
    assert result["active"]
    assert "fewer than 5" in " ".join(result["warnings"])
    [answer] = lab.http.post("/models/new/classify", json={"y": fruit(seed=1).y[0].tolist()}).json()[
        "results"
    ]
    assert answer["nearest"] == "apple"
    assert ended(lab, unreadable)["error"] == "empty.csv: The file is empty."


def test_bad_orders_are_refused_before_a_job_starts(lab, tmp_path):
    (tmp_path / "own.toml").write_text('[[steps]]\nmethod = "PLSDA"')
    upload = {"files": {"file": ("a.csv", b"1,2")}}
    for name, request, message in [
        ("new", {}, "'new' has no spectra"),
        ("new", {"json": {"seed": -1}}, "seed"),
        ("new", upload | {"data": {"recipe": str(tmp_path / "own.toml")}}, "not a built-in recipe"),
        ("new", upload | {"data": {"recipe_toml": "steps = ["}}, "not valid TOML"),
        ("a@b", upload | {"data": {"recipe": "milk"}}, "cannot be a name"),
    ]:
        reply = lab.http.post(f"/models/{name}/train", **request)
        assert (reply.status_code, message in reply.json()["detail"]) == (422, True), reply.text
    assert lab.http.get("/jobs").json() == {"jobs": []}
    assert lab.http.get("/jobs/none").status_code == 404
    assert {"cabbage", "milk"} <= {recipe["name"] for recipe in lab.http.get("/recipes").json()["recipes"]}


def test_cluster_route_stores_nothing(lab, cabbage):
    lab.http.put("/models/fruit", content=cabbage.model.to_bytes())
    batch = fruit(4, seed=1)
    files = [("file", (f"{index:02}.csv", two_columns(batch.x, y))) for index, y in enumerate(batch.y)]
    for request in ({"json": {"y": batch.y.tolist()}}, {"files": files}):
        found = lab.http.post("/models/fruit/cluster", params={"method": "fcm", "m": 2.5}, **request).json()
        assert (found["method"], found["converged"], found["model_version"]) == ("FCM", True, 1)
        assert [result["name"] for result in found["results"]] == batch.labels.tolist()
    assert lab.http.post("/models/fruit/cluster", json={"y": batch.y[0].tolist()}).status_code == 422
    assert lab.http.get("/results").json()["results"] == []
