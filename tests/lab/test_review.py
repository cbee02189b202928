import hashlib

import numpy as np

import specsort
from specsort.store import labels, results
from tests.lab.bench import export, spectrum
from tests.serving import AXIS, fruit, two_columns


def add_swapped_version(lab):
    """Version 2 calls apples pears, and pears apples."""
    data = fruit()
    labels = np.array([{"apple": "pear", "pear": "apple"}.get(label, label) for label in data.labels])
    lab.http.put("/models/fruit", content=specsort.train(data.replace(labels=labels), "pca-lda").to_bytes())


def test_an_old_result_is_recomputed_from_its_original_with_its_own_version(lab, fruit_model):
    content = export("pear")
    from_file, scanned = lab.drop("a.csv", content), lab.scan("foreign")
    from_json = lab.post("/models/fruit/classify", y=fruit(2).y.tolist())["results"][3]
    add_swapped_version(lab)
    lab.post("/models/fruit/activate", version=2)
    answers = [
        lab.get(f"/results/{result['id']}/recomputation") for result in (from_file, from_json, scanned)
    ]
    assert [(one["same"], one["source"]) for one in answers] == [(True, "original")] * 2 + [
        (True, "stored values")
    ]
    assert answers[0]["recomputed"]["label"] == "pear"
    assert answers[0]["original_sha256"] == hashlib.sha256(content).hexdigest()
    assert (
        answers[0]["model_sha256"]
        == hashlib.sha256(lab.http.get("/models/fruit/versions/1").content).hexdigest()
    )
    assert len(lab.get("/results")["results"]) == 8

    with lab.service.database.write() as connection:
        wrong = from_file | {"id": "wrong", "label": "plum", "gate_score": from_file["gate_score"] + 0.001}
        connection.execute(results.results.insert(), results.to_row(wrong))
    assert lab.get("/results/wrong/recomputation")["differences"] == ["label", "gate_score"]


def test_an_unknown_result_shows_the_band_that_did_not_fit(small_lab):
    picture = small_lab.get(f"/results/{small_lab.scan('foreign')['id']}/explanation")
    assert picture["misfits"][0]["from"] < 1480 < picture["misfits"][0]["to"]
    assert (picture["x_unit"], list(picture["training"])) == ("cm-1", ["apple", "pear", "plum"])
    assert small_lab.get(f"/results/{small_lab.scan('flat')['id']}/explanation")["band"] is None
    [unusable] = small_lab.http.post("/models/fruit/classify", json={"x": [1, 2], "y": [1, 2]}).json()[
        "results"
    ]
    assert small_lab.http.get(f"/results/{unusable['id']}/explanation").status_code == 409


def test_a_version_is_compared_with_the_active_one_on_its_own_spectra(lab, fruit_model):
    scanned = [lab.scan(label) for label in ("apple", "apple", "pear", "plum", "foreign")]
    lab.http.put("/models/other", content=fruit_model.to_bytes())
    lab.post("/models/other/classify", y=spectrum("apple").y.tolist())
    add_swapped_version(lab)
    with lab.service.database.write() as connection:
        labels.add(
            connection, "fruit", [scanned[index]["spectrum_id"] for index in (0, 1, 4)], "apple", None, "ann"
        )
    found = lab.get("/models/fruit/versions/2/comparison")
    assert (found["spectra"], found["changed"]) == (5, 3)
    assert found["changes"] == [
        {"from": "apple", "to": "pear", "count": 2},
        {"from": "pear", "to": "apple", "count": 1},
    ]
    assert found["labelled"] == {
        "spectra": 3,
        "active": {"right": 2, "wrong": 0},
        "candidate": {"right": 0, "wrong": 2},
    }
    assert found["candidate"] == {"pear": 2, "apple": 1, "plum": 1, "unknown": 1}
    assert [one["result_id"] for one in found["examples"]] == [result["id"] for result in scanned[2::-1]]
    assert lab.get("/models/fruit/versions/2/comparison", limit=2)["changed"] == 0
    assert len(lab.get("/results")["results"]) == 6


def test_a_result_whose_rounded_axis_was_interpolated_is_still_recomputed(lab, fruit_model):
    x, y = AXIS.round(), fruit(2).y[0]
    [now] = lab.post("/models/fruit/classify", x=x.tolist(), y=y.tolist())["results"]
    [then] = fruit_model.classify(np.interp(AXIS, x, y)).records()
    assert abs(then["gate_score"] - now["gate_score"]) > 1e-3
    with lab.service.database.write() as connection:
        connection.execute(results.results.insert(), results.to_row(now | then | {"id": "then"}))
    for name, result in (now["id"], now), ("then", then):
        again = lab.get(f"/results/{name}/recomputation")
        assert again["same"] and np.isclose(again["recomputed"]["gate_score"], result["gate_score"])


def test_an_interpolated_result_is_recomputed_with_a_gap_beside_the_range_in_use(lab, tmp_path):
    (recipe := tmp_path / "crop.toml").write_text(
        'steps = [{method = "Crop", start = 1000}, {method = "PLSDA", n_components = 3}]'
    )
    axis = 900 + 3.125 * np.arange(len(AXIS))
    model = specsort.train(fruit().replace(x=axis), recipe)
    lab.http.put("/models/cropped", content=model.to_bytes())
    x, y = axis.round(), np.where(axis < 1000, np.nan, fruit(2).y[0])
    reply = lab.http.post("/models/cropped/classify", files={"file": ("a.csv", two_columns(x, y))})
    [now] = reply.json()["results"]
    [then] = model.classify(np.interp(axis, x, y)).records()
    assert abs(then["gate_score"] - now["gate_score"]) > 1e-3
    with lab.service.database.write() as connection:
        connection.execute(results.results.insert(), results.to_row(now | then | {"id": "then"}))
    assert lab.get("/results/then/recomputation")["same"]
