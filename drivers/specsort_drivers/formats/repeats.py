"""Points that an instrument measured twice, as where two detectors or gratings meet."""

import numpy as np

from specsort_models.units import Floats


def merge_repeats(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """With the mean at each repeated x. Many repeats, or one far from its neighbours, are left as a fault."""
    if len(x) < 8 or (x[1:] > x[:-1]).all() or (x[1:] < x[:-1]).all():
        return x, y
    steps = np.diff(x)
    places, positions, counts = np.unique(x, return_inverse=True, return_counts=True)
    is_far = np.concatenate([[True], np.abs(steps) > 5 * np.median(np.abs(steps)), [True]])
    is_stray = is_far[:-1] & is_far[1:] & (counts[positions] > 1)
    if not 0 < len(x) - len(places) <= len(x) / 8 or is_stray.any():
        return x, y
    return places, np.add.reduceat(y[:, np.argsort(positions)], counts.cumsum() - counts, axis=1) / counts
