import csv
import json
import pickle
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from PIL import Image
from spectral.io import envi

import specsort
from benchmarks.accuracy.textiles import leave_one_swatch_out
from specsort.imaging import map_capture, training_set
from specsort_drivers.specim import Cube
from specsort_models.errors import DataError
from specsort_models.recipes import load_recipe
from tests.specim.cubes import SPECIM, belt_model, labels_on, small_belt, write_cube
from tests.support import needs_data, run_cli

BELT = small_belt()
# So few samples calibrate to about the usual limit of 0.9, which is not what these tests are about.
LENIENT = load_recipe("pca-lda").model_copy(update={"min_confidence": 0.6})
NAMES = "{" + ", ".join(["none", *BELT.classes]) + "}"


def table_in(folder):
    with next(folder.glob("*_objects.csv")).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_train_on_a_label_image_then_map_another_capture(tmp_path, capsys):
    BELT.record(tmp_path / "taught", 192)
    labels = write_cube(
        tmp_path / "labels.raw", BELT.truth(0, 192)[:, None], wavelengths=None, class_names=NAMES
    )
    model, out = tmp_path / "m.specsort", tmp_path / "out"
    training = ("--labels", labels, "--pixels", 25, "--recipe", "pca-lda", "-o", model)
    assert run_cli("train", tmp_path / "taught", *training) == 0
    assert "of 32 samples" in capsys.readouterr().out
    BELT.record(tmp_path / "tray", 72, first=192)
    assert run_cli("map", model, tmp_path / "tray", "-o", out, "--json") == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["objects"] == Counter(labels_on(BELT, 11)[32:])
    image = envi.open(str(out / "tray_classes.hdr"))
    with image.fid:
        names = np.array(image.metadata["class names"])[image.read_band(0)]
    assert image.metadata["file type"] == "ENVI Classification"
    right = names == np.array(["background", *BELT.classes])[BELT.truth(192, 72)]
    # The test of fit leaves the pixels at the edge of their class ambiguous.
    assert right.mean() > 0.9 and (right | (names == "ambiguous")).mean() > 0.97
    for row in table_in(out):
        item = BELT.row(8 + int(float(row["line"])) // 24)[int(float(row["sample"])) // 24]
        assert (row["label"], row["simulated"]) == (item.label, "True")
        assert float(row[f"share {item.label}"]) > 0.4
    with Image.open(out / "tray_classes.png") as picture:
        assert {(230, 159, 0), (86, 180, 233)} <= {colour for _, colour in picture.getcolors(9999)}


def class_folders(root, captures):
    """Each capture shows the fruit of one class on an otherwise bare belt."""
    references, bare = BELT.references(), BELT.frames(0, 1)
    for number, name in enumerate(("=clean", "sprayed")):
        for index in range(captures):
            first, folder = (number * captures + index) * 120, root / name / f"tray {index}" / "capture"
            wanted = (BELT.truth(first, 120) == 1 + 3 * number)[:, None]
            frames = np.where(wanted, BELT.frames(first, 120), bare)
            parts = {"": frames, "DARKREF_": references.dark.frames, "WHITEREF_": references.white.frames}
            for prefix, part in parts.items():
                write_cube(folder / f"{prefix}scan.raw", part, wavelengths=BELT.wavelengths)
    return root


def test_class_folders_give_object_means_split_by_capture(tmp_path):
    spectra = training_set(class_folders(tmp_path / "data", 5))
    assert Counter(spectra.labels.tolist()) == {"=clean": 25, "sprayed": 25}
    assert len(set(spectra.samples)) == 10
    assert len(set(training_set(tmp_path / "data", split_by="object").samples)) == 50
    model = specsort.train(spectra, LENIENT)
    assert model.manifest.camera["regions"]
    summary = map_capture(model, tmp_path / "data/=clean/tray 1", tmp_path / "out")
    assert pickle.loads(pickle.dumps(summary)).objects == {"=clean": 5}
    assert {row["label"] for row in table_in(tmp_path / "out")} == {"'=clean"}


def test_a_class_name_starts_no_formula_in_the_headings(tmp_path):
    spectra = training_set(class_folders(tmp_path / "data", 1), pixels=10)
    renamed = spectra.replace(labels=[label.replace("sprayed", "wet;=1+1") for label in spectra.labels])
    map_capture(specsort.train(renamed, LENIENT), tmp_path / "data/sprayed", tmp_path / "out")
    assert "share wet;'=1+1" in table_in(tmp_path / "out")[0]


def test_two_captures_a_class_give_a_model_that_labels(tmp_path):
    model = specsort.train(training_set(class_folders(tmp_path / "data", 2)), "pca-lda")
    assert map_capture(model, tmp_path / "data/sprayed/tray 0", tmp_path / "out").objects == {"sprayed": 5}


def test_few_objects_give_pixels_and_a_background_folder_its_class(tmp_path):
    root = class_folders(tmp_path / "data", 1)
    for prefix, view in (("", "belt"), ("DARKREF_", "dark"), ("WHITEREF_", "white")):
        frames = np.concatenate([BELT.frames(0, 1, view) for _ in range(12)])
        write_cube(root / f"Belt/{prefix}empty.raw", frames, wavelengths=BELT.wavelengths)
    spectra = training_set(root, background="belt", pixels=20)
    assert len(set(spectra.samples)) == 5 + 5 + 6
    assert len(training_set(root, background="belt")) > 1000
    with pytest.raises(DataError, match="make 'Belt' the background"):
        training_set(root)
    summary = map_capture(specsort.train(spectra, LENIENT), root / "sprayed", tmp_path / "out")
    assert "Belt" not in summary.pixels
    assert summary.objects == {"sprayed": 5}


def test_a_painted_png_beside_the_capture(tmp_path):
    BELT.record(tmp_path / "a", 48)
    paint = np.array([[0, 0, 0], [255, 0, 0], [0, 0, 0], [0, 0, 0], [0, 0, 255]], np.uint8)
    Image.fromarray(paint[BELT.truth(0, 48)]).save(tmp_path / "a/a_labels.png")
    spectra = training_set(tmp_path / "a", pixels=0)
    assert sorted(spectra.labels) == ["#0000ff", "#0000ff", "#ff0000", "#ff0000"]
    Image.fromarray(BELT.truth(0, 48).T).save(tmp_path / "turned.png")
    with pytest.raises(
        DataError, match=r"96 lines x 48 columns, but the cube has 48 x 96. It seems to be turned"
    ):
        training_set(tmp_path / "a", tmp_path / "turned.png")


def test_an_object_that_is_mostly_glare_gets_no_label(tmp_path):
    data = BELT.record(tmp_path / "a", 24)
    frames = Cube.open(data).read()
    frames[:, 30, :13] = np.where(BELT.truth(0, 24)[:, :13] > 0, 4095, frames[:, 30, :13])
    frames[:, 30, 13:15] = np.where(BELT.truth(0, 24)[:, 13:15] > 0, 4095, frames[:, 30, 13:15])
    data.write_bytes(frames.tobytes())
    map_capture(belt_model(), data, tmp_path / "out")
    first = min(table_in(tmp_path / "out"), key=lambda row: float(row["sample"]))
    assert (first["verdict"], first["label"]) == ("bad_scan", "")


def test_a_class_that_is_all_glare_is_not_silently_left_out(tmp_path):
    data, truth = BELT.record(tmp_path / "a", 24), BELT.truth(0, 24)
    data.write_bytes(np.where(truth[:, None] == 2, 4095, Cube.open(data).read()).tobytes())
    Image.fromarray(truth).save(tmp_path / "a/a_labels.png")
    with pytest.raises(DataError, match="Every pixel labelled '2' is saturated"):
        training_set(tmp_path / "a")


@needs_data
def test_bands_whose_white_clipped_are_left_out_and_no_pixel_is_lost(tmp_path):
    labels = np.zeros((85, 1199), np.uint8)
    labels[::14, 400:600], labels[::14, 1000:1100] = 1, 2
    Image.fromarray(labels).save(tmp_path / "labels.png")
    spectra = training_set(SPECIM / "vnir_core", tmp_path / "labels.png", pixels=30)
    assert (spectra.y.shape, spectra.x[-1]) == ((14 * 30, 6), 685.05)
    summary = map_capture(specsort.train(spectra, "pixels"), SPECIM / "vnir_core", tmp_path)
    assert summary.pixels["dead"] == 0 < summary.pixels["1"]


def test_what_cannot_be_mapped_or_trained_on_says_why(tmp_path, capsys):
    belt_model().save(model := tmp_path / "m.specsort")
    data = write_cube(tmp_path / "in/a.raw", BELT.frames(0, 2), wavelengths=BELT.wavelengths)
    for arguments, cause in {
        ("map", model, data, "-o", tmp_path / "out"): "needs a white reference",
        ("map", model, tmp_path / "none"): "does not exist",
        ("map", model, data, "--panel", 99): "panel",
        ("train", data, "-o", model): "has no labels",
    }.items():
        assert run_cli(*arguments) == 1
        assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_cube_ten_times_longer_takes_the_same_memory(tmp_path):
    def peak(repeats):
        data = BELT.record(tmp_path / f"x{repeats}", 1)
        write_cube(data, np.tile(BELT.frames(0, 96), (repeats, 1, 1)), wavelengths=BELT.wavelengths)
        tracemalloc.start()
        try:
            assert sum(map_capture(belt_model(), data, tmp_path).objects.values()) == 16 * repeats
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    assert peak(60) < 1.1 * peak(6)


@needs_data
def test_textiles_leaving_one_swatch_out_match_lda():
    right, verdicts = leave_one_swatch_out(recipe=None)
    assert right.mean() >= 0.779
    assert right[verdicts == "classified"].mean() > 0.95


@needs_data
def test_the_mosaics_swatches_stay_whole_in_validation():
    spectra = training_set(SPECIM / "fx17_textiles", pixels=40)
    assert (len(spectra), len(set(spectra.samples)), spectra.y_unit) == (600, 15, "intensity")
    honest, flattering = (
        specsort.train(s, "pca-lda").manifest.validation for s in (spectra, spectra.replace(samples=None))
    )
    assert honest.accuracy < flattering.accuracy - 0.05
