"""The service on a folder of captures."""

import base64
import io
import os
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image

import specsort
from specsort.imaging import training_set
from specsort_drivers.specim import Cube
from tests.serving import all_results, running, wait_for
from tests.specim.cubes import SPECIM, belt_model, small_belt
from tests.support import needs_data

BELT = small_belt()


@contextmanager
def watching(tmp_path, database_url=None, trained=None, **settings):
    (tmp_path / "in").mkdir(exist_ok=True)
    table = {
        "kind": "specim-folder",
        "folder": tmp_path / "in",
        "model": "m",
        "settle_seconds": 0.1,
    } | settings

    def add_model(service):
        service.models.install("m", (trained or belt_model()).to_bytes(), "tests")

    with running(tmp_path / "data", add_model, database_url=database_url, instruments={"rig": table}) as api:
        yield api.http


def completed(http, count):
    def done():
        found = [c for c in http.get("/captures").json()["captures"] if c["state"] == "complete"]
        return found if len(found) >= count else None

    return wait_for(done)


def arrive(tmp_path, name, lines, first=0):
    BELT.record(tmp_path / "staging" / name, lines, first)
    return (tmp_path / "staging" / name).rename(tmp_path / "in" / name)


def test_a_growing_capture_is_classified_as_it_grows_and_once_across_a_restart(tmp_path, database_url):
    data = BELT.record(tmp_path / "in/tray", 72)
    whole, header = data.read_bytes(), data.with_suffix(".hdr").rename(tmp_path / "final")
    data.write_bytes(whole[: len(whole) // 2 + 5])
    with watching(tmp_path, database_url) as http:
        wait_for(lambda: len(all_results(http)) == 4)
        assert http.get("/captures").json()["captures"][0]["state"] == "recording"
        assert http.get("/instruments/rig").json()["status"] == "busy"
    with watching(tmp_path, database_url) as http:
        with data.open("ab") as file:
            file.write(whole[len(whole) // 2 + 5 :])
        header.rename(data.with_suffix(".hdr"))
        [capture] = completed(http, 1)
        results = all_results(http)
        assert len(http.get("/captures").json()["captures"]) == 1
    assert (capture["lines"], capture["objects"], capture["simulated"]) == (72, 12, True)
    assert sorted(result["nearest"] for result in results) == sorted(BELT.classes * 3)


def test_a_touched_copied_or_moved_capture_counts_once_and_a_reused_name_twice(tmp_path):
    with watching(tmp_path) as http:
        folder = arrive(tmp_path, "a", 24)
        completed(http, 1)
        os.utime(folder / "capture/a.raw", (1, 1))
        shutil.copytree(folder, tmp_path / "copy")
        (tmp_path / "copy").rename(tmp_path / "in/copy")
        arrive(tmp_path, "b", 24, first=24)
        completed(http, 2)
    (tmp_path / "in/b").rename(tmp_path / "in/moved")
    shutil.rmtree(folder)
    with watching(tmp_path) as http:
        arrive(tmp_path, "a", 24, first=48)
        newest, moved, _ = completed(http, 3)
        assert len(all_results(http)) == 12
        assert (newest["name"], moved["name"]) == ("a", "b")
        assert http.get(f"/captures/{moved['id']}/preview.png").status_code == 200


def test_an_unusable_capture_is_listed_and_taken_once_mended(tmp_path):
    white = BELT.record(tmp_path / "in/a", 24).with_name("WHITEREF_a.hdr")
    text = white.read_text()
    white.write_text(text.replace("binning = {8, 1}", "binning = {4, 2}"))
    with watching(tmp_path) as http:
        [file] = wait_for(lambda: http.get("/instruments/rig").json()["unreadable"])
        assert file["path"] == "a/capture/a.raw"
        assert "white reference has binning" in file["reason"]
        white.write_text(text)
        completed(http, 1)
        assert not http.get("/instruments/rig").json()["unreadable"]
        assert not http.post("/cameras/rig/stop").json()["running"]
        assert http.post("/cameras/rig/references/dark").status_code == 409


def test_regions_drawn_on_a_preview_become_labelled_spectra(tmp_path, database_url):
    with watching(tmp_path, database_url, model=None) as http:
        arrive(tmp_path, "a", 48)
        url = f"/captures/{completed(http, 1)[0]['id']}"
        picture = np.asarray(Image.open(io.BytesIO(http.get(f"{url}/preview.png").content)))
        assert np.array_equal(picture[..., 0] > 150, BELT.truth(0, 48) > 0)
        one, two = BELT.row(1)[:2]
        box = [[one.column - 3, one.line - 3], [one.column + 3, one.line + 3]]
        triangle = [[two.column - 4, two.line], [two.column + 4, two.line], [two.column, two.line + 4]]
        regions = [
            {"label": one.label, "points": box},
            {"label": two.label, "points": triangle, "sample": "s"},
        ]
        means = http.post(f"{url}/regions", json={"regions": regions}).raise_for_status().json()["spectra"]
        assert [(each["label"], each["pixels"] > 15) for each in means] == [
            (one.label, True),
            (two.label, True),
        ]
        for item, mean in zip((one, two), means, strict=True):
            stored = np.array(http.get(f"/spectra/{mean['spectrum_id']}").json()["y"])
            assert stored / stored.mean() == pytest.approx(item.spectrum / item.spectrum.mean(), abs=0.03)
        pixels = http.post(f"{url}/regions", json={"regions": regions[1:], "pixels": 5}).json()["spectra"]
        assert {(each["sample"], each["pixels"]) for each in pixels} == {("s", 1)}
        outside = http.post(
            f"{url}/regions", json={"regions": [{"label": "x", "points": [[0, 60], [5, 70]]}]}
        )
        assert "lies outside" in outside.json()["detail"]
        shutil.rmtree(tmp_path / "in/a")
        assert "no longer" in http.get(f"{url}/preview.png").json()["detail"]


@needs_data
def test_the_real_textile_mosaic_replays_into_a_class_map(tmp_path):
    folder = SPECIM / "fx17_textiles"
    model = specsort.train(
        training_set(folder / "mosaic.hdr", folder / "mosaic_labels.hdr", pixels=60), "pixels"
    )
    with watching(tmp_path, trained=model) as http:
        for suffix in (".raw", ".hdr"):
            shutil.copyfile(folder / f"mosaic{suffix}", tmp_path / f"in/mosaic{suffix}")
        completed(http, 1)
        shown, [result] = http.get("/cameras/rig/map").json(), all_results(http)
    codes = np.frombuffer(base64.b64decode(shown["codes"]), np.uint8).reshape(380, 25)
    names = np.array([entry["name"] for entry in shown["legend"]])[codes]
    labels = Cube.open(folder / "mosaic_labels.hdr")
    truth, named = (
        np.array(labels.header.items("class names"))[labels.read()[:, 0]],
        np.isin(names, model.classes),
    )
    # Three swatches a class leave most pixels in doubt; those that get a class must get the right one.
    assert named.mean() > 0.1
    assert (names == truth)[named].mean() > 0.95
    # Five fabrics that touch are one object, and it must not be called any one of them.
    assert (result["object"]["pixels"], result["label"]) == (9500, None)
