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


def direct(
    source: Floats, residuals: Floats, space: TrainingSpace, ridge: float, rare: float = 0, slopes: float = 0
) -> Floats:
    """Direct standardisation, as a ridge regression of the residuals on the spectra.

    It may also heed their `slopes`, and what is `rare` in training and so tells of the instrument.
    The spectra themselves must lead, or samples beyond the standards are left uncorrected.
    """
    curvature = -np.diff(np.diff(gaussian_filter1d(source, 1.0)), prepend=0, append=0)
    views = np.array([source, space.weigh(source), curvature])
    sizes = np.maximum(np.einsum("vnp,np->v", views, source) / len(source), 1e-300)
    weighed = np.tensordot([1, rare, slopes], views / sizes[:, None, None], 1)
    return np.asarray(np.linalg.solve(weighed @ source.T + ridge * np.eye(len(source)), weighed))


def noise_removal(source: Floats, residuals: Floats, space: TrainingSpace, caution: float) -> Floats:
    """A Wiener filter: a pattern goes as far as it is stronger in the residuals than in training."""
    weighed = space.weigh(residuals)
    damped = weighed @ residuals.T + caution * len(source) * np.eye(len(source))
    return -np.asarray(np.linalg.solve(damped, weighed))


def direct_then_denoised(
    source: Floats, residuals: Floats, space: TrainingSpace, ridge: float, caution: float
) -> Floats:
    first = direct(source, residuals, space, ridge)
    left = np.eye(len(source)) - source @ first.T
    second = noise_removal(source, left @ residuals, space, caution)
    return first + left.T @ (second + (second @ residuals.T) @ first)


def spectral_space(source: Floats, residuals: Floats, space: TrainingSpace, components: int) -> Floats:
    """Spectral space transformation (Du and others 2011)."""
    scores, sizes, loadings = np.linalg.svd(np.hstack([source + residuals, source]), full_matrices=False)
    count = min(components, int((sizes > 1e-9 * sizes[0]).sum()))
    inverse = np.linalg.pinv(loadings[:count, source.shape[1] :])
    return np.asarray((scores[:, :count] / sizes[:count]) @ inverse.T)


METHODS: dict[str, list[Method]] = {
    "no patterns": [nothing],
    "direct standardisation": [
        partial(direct, ridge=0.003),
        partial(direct, ridge=0.1, rare=0.1),
        partial(direct, ridge=0.03, rare=0.1),
        partial(direct, ridge=0.03, rare=0.03, slopes=0.3),
    ],
    "noise removal": [
        partial(direct_then_denoised, ridge=0.5, caution=30),
        partial(direct_then_denoised, ridge=0.03, caution=10),
    ],
    "spectral space transformation": [partial(spectral_space, components=3)],
}
