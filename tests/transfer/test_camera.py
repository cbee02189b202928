import numpy as np
import pytest

from tests.specim.test_pixels import DARK, FRAMES, NM, WHITE, pixel_model, pixel_spectra


def test_a_moved_model_answers_on_the_camera_as_on_spectra():
    model, new = pixel_model(), pixel_spectra(FRAMES)
    first = new.replace(y=0.9 * np.roll(new.y, 1, axis=1) + 0.02)
    rows = np.flatnonzero(model.classify(new).verdict == "classified")
    rows = rows[:: len(rows) // 12]
    # The camera at hand is the model's own, so the model goes to another and then back.
    moved = model.transfer(first[rows], new[rows]).transfer(new[rows], first[rows])
    pixels = moved.for_camera(NM, DARK, WHITE).classify(FRAMES)
    plain, usable = moved.classify(new), FRAMES.max(axis=1).ravel() < 4095
    assert len(moved.frozen.standardisation.patterns)
    assert pixels.gate_score.ravel()[usable] == pytest.approx(plain.gate_score[usable], rel=0.01, nan_ok=True)
    assert (pixels.verdict.ravel() == plain.verdict)[usable].mean() > 0.999
