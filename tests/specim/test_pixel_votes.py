"""An object whose pixels contradict its mean gets no label. That vote binds no other model."""

from unittest.mock import Mock

import numpy as np
import pytest

import specsort
from specsort.acquisition.cameras.run import Run
from specsort.imaging import SortingOptions, training_set
from specsort.imaging.radiometry import Radiometry
from specsort.imaging.sorter import Sorter
from specsort.review.reclassifying import reclassify
from specsort_drivers.specim import Block
from specsort_models.camera.objects import MAX_LINES
from specsort_models.model import analyse
from tests.serving import all_results, running, wait_for
from tests.specim.cubes import belt_model, small_belt, write_cube

BELT = small_belt()


@pytest.fixture(scope="module")
def pixels(tmp_path_factory):
    data = small_belt().record(tmp_path_factory.mktemp("taught") / "a", 192)
    names = "{" + ", ".join(["none", *BELT.classes]) + "}"
    labels = write_cube(data.with_name("a_labels.raw"), BELT.truth(0, 192)[:, None], class_names=names)
    return training_set(data, labels, pixels=25)


@pytest.fixture(scope="module")
def pixel_model(pixels):
    return specsort.train(pixels, "pca-lda")


def patches(*labels):
    """Ten lines of one object: a column of each label's fruit, side by side on the bare belt."""
    references = BELT.references()
    dark, white = references.dark.frames.mean(axis=0), references.white.frames.mean(axis=0)
    spectra, scene = {item.label: item.spectrum for item in BELT.row(0)}, np.full(dark.shape, 0.04)
    for sample, label in enumerate(labels, 40):
        scene[:, sample] = 2 if label == "glare" else 0.85 * spectra[label]
    noise = np.random.default_rng(0).normal(0, 3, (10, *dark.shape))
    return np.minimum(dark + (white - dark) * scene + noise, 4095).round().astype("<u2")


@pytest.mark.parametrize(
    ("columns", "verdict", "reason"),
    [
        (["1:400"] * 10, "classified", ""),
        (["1:400"] * 4 + ["glare"] * 6, "bad_scan", "saturated or dead"),
        # The mean of these two levels looks just like a level between them.
        (["1:400"] * 5 + ["no residue"] * 5, "ambiguous", "it is mixed"),
    ],
)
def test_on_arrival_and_when_recomputed(tmp_path, pixel_model, columns, verdict, reason):
    data = BELT.record(tmp_path / "in/a", 10)
    data.write_bytes(patches(*columns).tobytes())
    table = {"kind": "specim-folder", "folder": tmp_path / "in", "model": "m", "settle_seconds": 0.05}

    def add_model(service):
        service.models.install("m", pixel_model.to_bytes(), "tests")

    with running(tmp_path / "data", add_model, instruments={"rig": table}) as api:
        [first] = wait_for(lambda: all_results(api.http))
        assert api.http.get(f"/results/{first['id']}/recomputation").json()["same"]
        stored = api.http.get(f"/spectra/{first['spectrum_id']}").json()["metadata"]
        api.service.models.add("m", belt_model().to_bytes(), "tests")
        [again] = reclassify(api.service.database, [first], api.service.models.get("m", 2))
    assert (first["verdict"], first["label"]) == (verdict, "1:400" if verdict == "classified" else None)
    assert reason in first["reason"]
    assert stored["object"]["shares"].keys() == {"saturated", "dead"}
    # Saturation is a fact of the measurement.
    assert again["model_version"] == 2 and (again["verdict"] == "bad_scan") == (verdict == "bad_scan")
    assert "mixed" not in again["reason"]


def test_a_material_that_version_1_lacked_gets_its_label_from_version_2(tmp_path, pixels, pixel_model):
    lacking = specsort.train(pixels[np.isin(pixels.labels, ["1:800", "1:400"])], "pca-lda")
    data = BELT.record(tmp_path / "in/a", 10)
    data.write_bytes(patches(*["no residue"] * 10).tobytes())
    table = {"kind": "specim-folder", "folder": tmp_path / "in", "model": "m", "settle_seconds": 0.05}
    with running(
        tmp_path / "data",
        lambda s: s.models.add("m", lacking.to_bytes(), "tests"),
        instruments={"rig": table},
    ) as api:
        [first] = wait_for(lambda: all_results(api.http))
        api.service.models.add("m", pixel_model.to_bytes(), "tests")
        [again] = reclassify(api.service.database, [first], api.service.models.get("m", 2))
    assert first["verdict"] == "unknown" and first["object"]["shares"]["unknown"] > 0.5
    assert again["label"] == "no residue"


def test_a_vote_that_release_0_1_stored_with_a_spectrum_is_ignored(pixels, pixel_model):
    mean = pixels[:1].replace(y=pixels.y[pixels.labels == "1:400"].mean(axis=0))
    facts = {"doubt": {"verdict": "unknown", "reason": ""}, "object": {"shares": {"unknown": 1.0, "dead": 0}}}
    assert analyse(mean.replace(metadata=[facts]), pixel_model)[0]["label"] == "1:400"


def test_a_class_named_like_a_flag_keeps_its_own_votes(pixels):
    model = specsort.train(
        pixels.replace(labels=[n.replace("1:400", "dead") for n in pixels.labels]), "pca-lda"
    )
    capture = BELT.references()
    sorter = Sorter(model, Radiometry(BELT.info, capture, SortingOptions()), SortingOptions(), "a")
    [(mean, seen)] = sorter.push(patches(*["1:400"] * 10))[1] + sorter.flush()
    assert analyse(mean, model, [seen["shares"]])[0]["label"] == "dead"


def test_an_object_that_a_long_gap_cuts_off_keeps_its_own_times(pixel_model):
    options, frames = SortingOptions(), patches(*["1:400"] * 10)
    sorter = Sorter(pixel_model, Radiometry(BELT.info, BELT.references(), options), options, "a")
    run, half = Run(Mock(), "run", BELT.info, (Mock(), sorter)), frames[: len(frames) // 2]
    run.held = []
    run.classify(Block(half, 0, 0, (1e9,) * len(half)))
    run.classify(Block(half, 0, 0, (2e9,) * len(half)), skipped=2 * MAX_LINES - len(half))
    assert [each.seen["last_line_at"][:4] for each in run.held] == ["2001"]
