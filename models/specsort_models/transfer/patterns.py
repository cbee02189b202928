"""The second step of a transfer: what the first leaves of the standards' differences is a few patterns.

Every method takes the centred spectra and those residuals, both (n, p), and returns n sensors. A spectrum
gets each standard's residual in the amount that its sensor reads.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter1d

from specsort_models.transfer.space import TrainingSpace
from specsort_models.units import Floats

Method = Callable[[Floats, Floats, TrainingSpace], Floats]


def nothing(source: Floats, residuals: Floats, space: TrainingSpace) -> Floats:
    return np.zeros_like(source)


def direct(source: Floats, residuals: Floats, space: TrainingSpace, ridge: float) -> Floats:
    return _regression(source, source, ridge)


def direct_on_slopes(source: Floats, residuals: Floats, space: TrainingSpace, ridge: float) -> Floats:
    slopes = np.diff(gaussian_filter1d(source, 1.0))
    return _regression(-np.diff(slopes, prepend=0, append=0), source, ridge)


def direct_in_space(source: Floats, residuals: Floats, space: TrainingSpace, ridge: float) -> Floats:
    """What is rare in the training spectra tells most about the instrument."""
    return _regression(space.weigh(source), source, ridge)


def noise_removal(source: Floats, residuals: Floats, space: TrainingSpace, caution: float) -> Floats:
    """A Wiener filter: a pattern goes as far as it is stronger in the residuals than in training."""
    weighed = space.weigh(residuals)
    return -np.linalg.solve(weighed @ residuals.T + caution * len(source) * np.eye(len(source)), weighed)


def spectral_space(source: Floats, residuals: Floats, space: TrainingSpace, components: int) -> Floats:
    """Spectral space transformation (Du and others 2011)."""
    scores, sizes, loadings = np.linalg.svd(np.hstack([source + residuals, source]), full_matrices=False)
    count = min(components, int((sizes > 1e-9 * sizes[0]).sum()))
    inverse = np.linalg.pinv(loadings[:count, source.shape[1] :])
    return np.asarray((scores[:, :count] / sizes[:count]) @ inverse.T)


def _regression(weighed: Floats, source: Floats, ridge: float) -> Floats:
    products = weighed @ source.T
    size = max(np.trace(products) / len(source), 1e-300)
    return np.asarray(np.linalg.solve(products / size + ridge * np.eye(len(source)), weighed / size))


METHODS: dict[str, list[Method]] = {
    "no patterns": [nothing],
    "direct standardisation": [
        partial(direct, ridge=1e-2),
        partial(direct, ridge=1e-3),
        partial(direct_on_slopes, ridge=0.1),
        partial(direct_in_space, ridge=1.0),
        partial(direct_in_space, ridge=0.1),
    ],
    "noise removal": [partial(noise_removal, caution=100), partial(noise_removal, caution=10)],
    "spectral space transformation": [partial(spectral_space, components=3)],
}
