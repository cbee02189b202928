"""An object whose pixels contradict its mean gets no label, now or from a later model."""

import numpy as np
import pytest

import specsort
from specsort.imaging import training_set
from tests.serving import all_results, running, wait_for
from tests.specim.cubes import belt_model, small_belt, write_cube

BELT = small_belt()


@pytest.fixture(scope="module")
def pixel_model(tmp_path_factory):
    data = BELT.record(tmp_path_factory.mktemp("taught") / "a", 192)
    names = "{" + ", ".join(["none", *BELT.classes]) + "}"
    labels = write_cube(data.with_name("a_labels.raw"), BELT.truth(0, 192)[:, None], class_names=names)
    return specsort.train(training_set(data, labels, pixels=25), "pca-lda")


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
        api.service.models.add("m", belt_model().to_bytes(), "tests")
        [again] = api.service.ingest.reclassify([first["spectrum_id"]], api.service.models.get("m", 2))
    assert (first["verdict"], first["label"]) == (verdict, "1:400" if verdict == "classified" else None)
    assert reason in (first["reason"] or "")
    assert (again["model_version"], again["label"]) == (2, first["label"])
    assert again["reason"] == first["reason"]
