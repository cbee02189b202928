"""Stored captures: judged once their model comes, mapped by any model, and labelled by regions."""

import io
import shutil

import numpy as np
from PIL import Image

import specsort
from specsort.imaging import map_capture
from specsort.imaging.regions import drawn_region
from specsort_drivers.specim import Cube
from tests.serving import all_results, running, wait_for
from tests.specim.cubes import belt_model, small_belt
from tests.specim.test_capture_folder import BELT, arrive, completed, watching


def without_model(tmp_path, database_url=None):
    (tmp_path / "in").mkdir(exist_ok=True)
    rig = {"kind": "specim-folder", "folder": tmp_path / "in", "model": "m", "settle_seconds": 0.1}
    return running(tmp_path / "data", database_url=database_url, instruments={"rig": rig})


def judged(http, objects):
    def done():
        found = http.get("/captures").json()["captures"]
        return sum(each["objects"] for each in found if each["state"] == "complete") >= objects and found

    return wait_for(done)


def test_captures_that_came_before_their_model_are_judged_once_when_it_comes(tmp_path, database_url):
    with without_model(tmp_path, database_url) as api:
        http = api.http
        arrive(tmp_path, "a", 48)
        [early] = completed(http, 1)
        assert "waits for a model" in early["message"]
        shutil.copytree(tmp_path / "in/a", tmp_path / "copy")
        (tmp_path / "copy").rename(tmp_path / "in/copy")
        http.post("/cameras/rig/stop")
        http.put("/models/m", content=belt_model().to_bytes()).raise_for_status()
        wanted = {"sample": "later", "instrument": "rig", "claimed": BELT.classes[0]}
        http.post("/samples", json=wanted).raise_for_status()
        http.post("/cameras/rig/start")
        [capture] = judged(http, 8)
        assert (capture["id"], capture["message"]) == (early["id"], None)
        assert http.get("/cameras/rig/map").json()["legend"]
        # The sample was opened after the capture was taken.
        assert not any("sample_id" in result for result in all_results(http))
    with without_model(tmp_path, database_url) as api:
        arrive(tmp_path, "b", 24, first=48)
        judged(api.http, 12)
        assert len(all_results(api.http)) == 12


def test_a_capture_waits_past_an_unsuitable_model_and_a_move(tmp_path, fruit_model):
    with without_model(tmp_path) as api:
        arrive(tmp_path, "a", 24)
        completed(api.http, 1)
        api.http.put("/models/m", content=fruit_model.to_bytes())
        wait_for(lambda: api.http.get("/instruments/rig").json()["unreadable"])
    (tmp_path / "in/a").rename(tmp_path / "in/moved")
    with watching(tmp_path) as http:
        [capture] = judged(http, 4)
        assert http.get(f"/captures/{capture['id']}/preview.png").status_code == 200


def test_any_suitable_model_maps_a_capture_as_the_command_does(tmp_path, fruit_model):
    spectra, name = small_belt(99).training_set(20), "=1+1"
    own = spectra.labels == BELT.classes[0]
    means = {"x_unit": "nm", "y_unit": spectra.y_unit, "metadata": spectra.metadata[:20]}
    one_class = specsort.train(specsort.Spectra(spectra.x, spectra.y[own], labels=[name] * 20, **means))
    with watching(tmp_path) as http:
        folder = arrive(tmp_path, "a", 96)
        capture = completed(http, 1)[0]["id"]
        url = f"/captures/{capture}"
        http.put("/models/fruit", content=fruit_model.to_bytes())
        http.put("/models/one", content=one_class.to_bytes())
        fruit, usual, one = http.get(f"{url}/models").json()["models"]
        assert (bool(fruit["problem"]), usual["problem"], one["legend"][1]["name"]) == (True, None, name)

        for model, trained in (("m", belt_model()), ("one", one_class)):
            warnings = map_capture(trained, folder, tmp_path / model).warnings
            assert any("one class" in warning for warning in warnings) == (model == "one")
            part = http.get(f"{url}/map.png", params={"model": model, "first_line": 10, "lines": 70})
            written = Cube.open(tmp_path / model / "a_classes.hdr").read()[10:80, 0]
            assert np.array_equal(Image.open(io.BytesIO(part.content)), written)

        stored = http.get(f"{url}/objects", params={"model": "m"}).json()
        assert [each["result_id"] for each in stored["objects"]] == [r["id"] for r in all_results(http)]
        assert http.get(f"{url}/objects", params={"model": "one"}).json()["total"] is None
        job = http.post("/models/one/maps", json={"captures": [capture]}).json()["id"]
        wait_for(lambda: http.get(f"/jobs/{job}").json()["finished_at"])
        found = http.get(f"{url}/objects", params={"model": "one"}).json()
        assert (found["total"], found["job"], len(all_results(http))) == (16, job, 16)
    outcomes = {(a["nearest"], b["label"]) for a, b in zip(stored["objects"], found["objects"], strict=True)}
    assert {nearest for nearest, label in outcomes if label == name} == {BELT.classes[0]}


def test_regions_are_kept_changed_and_removed_and_make_no_results(tmp_path, database_url):
    def save(label, points):
        body = {"regions": [{"label": label, "points": points}], "pixels": 5}
        return http.post(url, json=body).raise_for_status().json()

    def classes():
        return {each["label"]: each["spectra"] for each in http.get("/datasets/m").json()["classes"]}

    with without_model(tmp_path, database_url) as api:
        http = api.http
        arrive(tmp_path, "a", 24)
        url = f"/captures/{completed(http, 1)[0]['id']}/regions"
        assert save("skin", [[0, 0], [19, 19]]) == save("skin", [[0, 0], [19, 19]])
        save("spot", [[8, 8], [11, 11]])
        assert classes() == {"skin": 5, "spot": 5}
        assert save("peel", [[1, 1], [21, 20]])["replaced"] == 1
        spot, peel = http.get(url).json()["regions"]
        assert (peel["label"], peel["points"]) == ("peel", [[1, 1], [21, 20]])
        http.patch(f"{url}/{spot['id']}", json={"label": "Peel"}).raise_for_status()
        assert classes() == {"peel": 10}
        save("spot", spot["points"])
        assert classes() == {"peel": 5, "spot": 5}
        assert [http.delete(f"{url}/{peel['id']}").status_code for _ in range(2)] == [200, 404]
        http.post("/datasets/m/labels", json={"spectrum_ids": spot["spectrum_ids"], "label": "mould"})
        assert [each["label"] for each in http.get(url).json()["regions"]] == ["mould"]
        assert all_results(http) == http.get("/history").json()["results"] == []


def test_redrawing_agrees_with_counting_pixels():
    rng = np.random.default_rng(0)
    for _ in range(300):
        pair = [drawn_region("a", rng.integers(0, 12, (rng.integers(2, 5), 2)), 12, 12, None) for _ in "ab"]
        a, b = ({(y + r.top, x + r.left) for y, x in np.argwhere(r.mask)} for r in pair)
        expected = len(a & b) >= max(min(len(a), len(b)) / 2, max(len(a), len(b)) / 4)
        assert pair[0].redraws(pair[1]) == expected
