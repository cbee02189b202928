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
_NOISE_WIDTH = 1 / 40
# How far units usually differ in those shares, and how many points' residuals are independent.
_USUAL_SHARES, _INDEPENDENT = np.array([0.1, 1.0, 1.5]), 50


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
    near = partial(gaussian_filter1d, sigma=_NOISE_WIDTH * points)
    # The mean spectrum is the strongest evidence where the standards are alike.
    own, theirs = (np.vstack([y - y.mean(axis=0), y.mean(axis=0)]) for y in (source, target))
    terms, others = (
        detail(np.array([correlate1d(y, each, mode="nearest") for each in _FILTERS]) * allowed[:, None], mean)
        for y in (own, theirs)
    )
    gaps, shares = detail(theirs - own, mean), np.zeros(len(_FILTERS))
    between = (terms + others) / 2
    for _ in range(2):
        squares = (gaps - np.tensordot(shares, terms, 1)) ** 2
        noise = np.vstack([np.tile(near(squares[:-1].mean(axis=0)), (len(source), 1)), near(squares[-1])])
        # The source's noise is in both the terms and the gaps, so plain least squares would damp the signal.
        # Against the two instruments' mean, their noises cancel.
        weighed = between / (noise + 1e-3 * noise.mean() + 1e-300)
        normal, moments = np.einsum("anp,bnp->pab", weighed, between), np.einsum("anp,np->pa", weighed, gaps)
        shares = np.linalg.solve(normal.sum(axis=0) + _prior(points), moments.sum(axis=0))
    along = np.tile(shares, (points, 1))
    if window:
        near = partial(gaussian_filter1d, sigma=window * points, axis=0)
        sizes = ridge * np.diag(normal.mean(axis=0).diagonal()) + _prior(points) / points / window
        along += np.linalg.solve(near(normal) + sizes, near(moments - normal @ shares)[..., None])[..., 0]
    # The shares are of the two instruments' mean, and the taps act on the source.
    along /= 1 - along[:, :1].clip(-1, 1) / 2
    return _through_means(_FILTERS[0][:, None] + _FILTERS.T @ (along.T * allowed), source, target)


def _prior(points: int) -> Floats:
    return np.diag(max(points / _INDEPENDENT, 1) / _USUAL_SHARES**2)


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
