"""The check on a guessed layout: a spectrum is smooth along its axis, and a list of samples is not."""

import numpy as np

from specsort_models.units import Floats

LEAST_SIDE = 6
WINDOW = 32


def seems_turned(y: Floats) -> bool:
    """Whether these rows, taken for spectra, jump about like noise while the columns run smoothly.

    Both are needed: coarse spectra are rough too, and a time series is smooth both ways.
    """
    if min(y.shape) < LEAST_SIDE:
        return False
    y = np.nan_to_num(y[middle(len(y)), middle(y.shape[1])].astype(np.float64), posinf=0, neginf=0)
    along, across = _roughness(y), _roughness(y.T)
    return bool(along > 0.8 and along > 2.5 * across)


def has_foreign_end(y: Floats) -> bool:
    """Whether the first or last column lies further from the middle ones than those spread."""
    if y.shape[1] < 2 * LEAST_SIDE:
        return False
    y = y[middle(len(y))]
    inner = y[:, LEAST_SIDE - 1 : 1 - LEAST_SIDE]
    leaps = np.abs(y[:, [0, -1]] - inner[:, [0, -1]])
    return bool(np.median(leaps, axis=0).max() > 3 * np.median(np.ptp(inner, axis=1)))


def middle(count: int) -> slice:
    """Away from a spectrum's noisy ends, and from the ids and properties beside it."""
    start = max(count - WINDOW, 0) // 2
    return slice(start, start + WINDOW)


def _roughness(rows: Floats) -> float:
    """Bends over spread, whatever the scale: near 0 for a smooth curve, and 2.4 for noise."""
    bends = np.abs(np.diff(rows, 2)).mean(axis=1)
    spreads = np.abs(rows - rows.mean(axis=1, keepdims=True)).mean(axis=1)
    varies = spreads > 1e-9 * np.abs(rows).max(axis=1)
    return float(np.median(bends[varies] / spreads[varies])) if varies.any() else np.nan
