"""Spectra thinned for drawing, and their scores."""

from typing import Any

import numpy as np

from specsort_models.spectra import Spectra
from specsort_models.units import Floats

_POINTS = 200


def curves(spectra: Spectra, points: int = _POINTS) -> dict[str, Any]:
    """Means of neighbouring points."""
    x, y = (_thinned(values, points) for values in (spectra.x, spectra.y))
    return {"x": x, "y": y, "x_unit": spectra.x_unit, "y_unit": spectra.y_unit}


def scores(spectra: Spectra, basis: int) -> tuple[Floats, list[float]]:
    """After SNV, on the two principal components of the first `basis` spectra; and the variance of each."""
    with np.errstate(all="ignore"):
        y = np.nan_to_num(_thinned(spectra.y, _POINTS // 2).astype(float), posinf=0, neginf=0)
        y -= y.mean(axis=1, keepdims=True)
        y = np.nan_to_num(y / y.std(axis=1, keepdims=True))
    y -= y[:basis].mean(axis=0)
    variances, directions = np.linalg.eigh(y[:basis].T @ y[:basis])
    shares = variances[:-3:-1] / (variances.sum() or 1)
    return y @ directions[:, :-3:-1], shares.clip(0).tolist()


def _thinned(values: Floats, points: int) -> Any:
    count = values.shape[-1]
    starts = np.unique(np.linspace(0, count, points, endpoint=False).astype(int))
    with np.errstate(all="ignore"):
        means = np.add.reduceat(values, starts, axis=-1) / np.diff(starts, append=count)
        return np.ascontiguousarray(means, np.float32)
