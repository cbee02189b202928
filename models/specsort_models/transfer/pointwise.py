"""The first step of a transfer: each point is corrected from itself and its neighbours.

Every method returns the taps and the offset that take a spectrum to its deviation from `target.mean(axis=0)`.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.ndimage import binary_dilation, correlate1d, gaussian_filter1d

from specsort_models.runtime.part import Ints
from specsort_models.runtime.standardisation import Standardisation
from specsort_models.units import Floats

WIDTH = 5
_PLACES = np.arange(WIDTH) - WIDTH // 2
# The value, slope and curvature at a point. Their shares change its gain, wavelength and resolution.
_FILTERS = np.vstack([_PLACES == 0, np.linalg.pinv(np.vander(_PLACES, 3, increasing=True))[1:]])
_BASELINE_WIDTH = 1 / 60
_POOLED_RIDGE = 1e-3


def mean_offset(source: Floats, target: Floats, kept: Ints) -> Standardisation:
    return _through_means(np.ones((1, source.shape[1])), source, target)


def filtered(
    source: Floats, target: Floats, kept: Ints, window: float = 0, ridge: float = 0
) -> Standardisation:
    """One gain, shift and resolution for the whole axis; with a `window`, a share of it, they vary along it.

    That is piecewise direct standardisation (Wang, Veltkamp and Kowalski 1991) in which neighbouring
    points share their evidence.
    """
    points, mean = source.shape[1], source.mean(axis=0)
    allowed = np.ones((len(_FILTERS), points))
    # Points on the two sides of a cropped range are no neighbours.
    allowed[1:] = ~binary_dilation(np.diff(kept, prepend=kept[0] - 1) > 1, iterations=WIDTH // 2)
    terms = np.array([correlate1d(source - mean, each, mode="nearest") for each in _FILTERS])
    terms, gaps = detail(terms * allowed[:, None], mean), detail(target - source, mean)
    normal, moments = np.einsum("anp,bnp->pab", terms, terms), np.einsum("anp,np->pa", terms, gaps)
    sizes = np.diag(normal.mean(axis=0).diagonal() + 1e-20 * (mean @ mean) + 1e-300)
    pooled = np.linalg.solve(normal.mean(axis=0) + _POOLED_RIDGE * sizes, moments.mean(axis=0))
    shares = np.tile(pooled, (points, 1))
    if window:
        near = partial(gaussian_filter1d, sigma=window * points, axis=0)
        shares += np.linalg.solve(near(normal) + ridge * sizes, near(moments - normal @ pooled)[..., None])[
            ..., 0
        ]
    return _through_means(_FILTERS[0][:, None] + _FILTERS.T @ (shares.T * allowed), source, target)


def detail(y: Floats, mean: Floats) -> Floats:
    """Without scatter and baseline, which change each time that a sample is presented."""
    place = np.linspace(-1, 1, len(mean))
    broad = np.linalg.qr(np.column_stack([np.vander(place, 3), mean])).Q
    y = y - (y @ broad) @ broad.T
    return np.asarray(y - gaussian_filter1d(y, max(_BASELINE_WIDTH * len(mean), 1.5), mode="nearest"))


def _through_means(taps: Floats, source: Floats, target: Floats) -> Standardisation:
    nothing = np.zeros(source.shape[1])
    mean = Standardisation.pointwise(taps, nothing, nothing).apply(source.mean(axis=0)[None])[0]
    return Standardisation.pointwise(taps, -mean, target.mean(axis=0))


METHODS: dict[str, list[Callable[[Floats, Floats, Ints], Standardisation]]] = {
    "mean offset": [mean_offset],
    "shift, gain and resolution": [filtered],
    "piecewise direct standardisation": [partial(filtered, window=0.1, ridge=0.3)],
}
