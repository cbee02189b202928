"""The streaming tracker against SciPy's labelling of the whole image."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from specsort_models.camera import ObjectTracker
from tests.specim.cubes import belt_model, counts, small_belt

NM = small_belt().wavelengths
SATURATED = 7


def tracker(samples, dead=(), **options):
    white = np.full((56, samples), 4000.0)
    white[:, list(dead)] = 0
    return ObjectTracker(belt_model().for_camera(NM, np.zeros_like(white), white), **options)


def track(codes, **options):
    codes = np.array(codes, np.uint8)
    following = tracker(codes.shape[1], **options)
    return following.push(counts(len(codes), 56, codes.shape[1]), codes) + following.flush()


@given(st.integers(0, 999), st.floats(0.1, 0.7), st.integers(1, 33), st.integers(1, 9), st.integers(1, 4))
def test_objects_are_the_connected_components(seed, density, samples, step, min_pixels):
    rng = np.random.default_rng(seed)
    codes = (rng.integers(1, 8, (24, samples)) * (rng.random((24, samples)) < density)).astype(np.uint8)
    frames, following = counts(24, 56, samples, seed), tracker(samples, min_pixels=min_pixels)
    found = [
        o for at in range(0, 24, step) for o in following.push(frames[at : at + step], codes[at : at + step])
    ]
    found = {(o.first_line, o.last_line, o.first_column, o.last_column): o for o in found + following.flush()}
    parts, count = ndimage.label(codes, np.ones((3, 3)))
    for mask in (parts == number for number in range(1, count + 1)):
        if mask.sum() >= min_pixels:
            lines, columns = np.nonzero(mask)
            seen = found.pop((lines.min(), lines.max(), columns.min(), columns.max()))
            assert (seen.line, seen.column) == pytest.approx((lines.mean(), columns.mean()))
            assert seen.counts.tolist() == np.bincount(codes[mask], minlength=9).tolist()
            usable = frames.swapaxes(1, 2)[mask & (codes != SATURATED)] / 4000
            np.testing.assert_allclose(seen.mean, usable.mean(axis=0) if len(usable) else np.nan, rtol=1e-5)
    assert not found


def test_an_object_is_reported_by_the_line_after_its_last():
    following, codes = tracker(4, min_pixels=1), np.array([[0, 1, 1, 0], [0, 0, 0, 0]], np.uint8)
    assert following.push(counts(1, 56, 4), codes[:1]) == []
    assert [seen.pixels for seen in following.push(counts(1, 56, 4), codes[1:])] == [2]


def test_a_dead_sample_neither_splits_objects_nor_is_one():
    found = track([[1, 8, 1, 0, 8, 0]] * 3, dead=[1, 4], min_pixels=1)
    assert [(seen.first_column, seen.last_column, seen.counts[8]) for seen in found] == [(0, 2, 3)]
    assert np.isfinite(found[0].mean).all()


def test_an_endless_web_is_cut():
    found = track(np.ones((25, 3)), min_pixels=1, max_lines=10)
    assert [(seen.first_line, seen.pixels) for seen in found] == [(0, 30), (10, 30), (20, 15)]
