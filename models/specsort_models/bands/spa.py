"""The successive projections algorithm (Araújo and others)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import validate_data

from specsort_models.bands.base import BandSelector
from specsort_models.errors import DataError
from specsort_models.fitting.parameters import count
from specsort_models.fitting.replicates import sample_indices
from specsort_models.units import Floats

_VALUES_AT_ONCE = 500_000


class SPA(BandSelector):
    """Builds a chain of least collinear bands from every start, and keeps the best prefix of any chain.

    Best is the lowest RMSE of a regression on one-hot classes, leaving out each sample with its replicates.

    Attributes:
        bands_: The chosen columns, at most `max_bands` and n - 3 of them.
        rmse_: Their RMSE.
    """

    def __init__(self, max_bands: int = 8) -> None:
        self.max_bands = max_bands

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        values, labels = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=4)
        (n, p), truth = values.shape, np.unique(labels, return_inverse=True)[1]
        length = min(count("max_bands", self.max_bands, highest=100), n - 3, p)
        centred, targets = values - values.mean(axis=0), np.eye(truth.max() + 1)[truth]
        samples = sample_indices(groups, n)
        if not np.ptp(values, axis=0).any():
            raise DataError("SPA has no band to choose, because the spectra are all the same.")
        self.rmse_ = np.inf
        starts = _batches(np.arange(p), length * p)
        every = np.vstack([projection_chains(centred, some, length) for some in starts])
        for chains in _batches(every, (length + targets.shape[1]) * n):
            errors = prefix_errors(centred, chains, targets, samples)
            chain, last = np.unravel_index(errors.argmin(), errors.shape)
            if errors[chain, last] < self.rmse_:
                self.bands_, self.rmse_ = chains[chain, : last + 1], errors[chain, last]
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _batches(items: NDArray[np.intp], values_each: int) -> list[NDArray[np.intp]]:
    at_once = max(_VALUES_AT_ONCE // values_each, 1)
    return [items[first : first + at_once] for first in range(0, len(items), at_once)]


def projection_chains(centred: Floats, starts: NDArray[np.intp], length: int) -> NDArray[np.intp]:
    """(starts, length) columns, each the longest with those before it projected out; -1 when none is left.

    This is a pivoted Cholesky factorisation of X'X, of which only the pivots' rows are ever computed.
    """
    norms = np.tile(np.einsum("np,np->p", centred, centred), (len(starts), 1))
    spent, each = 1e-12 * norms.max(), np.arange(len(starts))
    chains, factor = np.empty((len(starts), length), np.intp), np.empty((len(starts), length, norms.shape[1]))
    pivots = starts
    for link in range(length):
        alive = norms[each, pivots] > spent
        chains[:, link] = np.where(alive, pivots, -1)
        distinct, which = np.unique(pivots, return_inverse=True)
        rows = (centred[:, distinct].T @ centred)[which]
        rows -= (factor[each, None, :link, pivots] @ factor[:, :link])[:, 0]
        factor[:, link] = rows / np.sqrt(np.where(alive, norms[each, pivots], np.inf))[:, None]
        norms -= factor[:, link] ** 2
        norms[each, pivots] = norms[~alive] = 0
        pivots = norms.argmax(axis=1)
    return chains


def prefix_errors(
    centred: Floats, chains: NDArray[np.intp], targets: Floats, samples: NDArray[np.intp]
) -> Floats:
    """(chains, length) leave-one-sample-out RMSE of each prefix; infinite beyond a chain's end.

    Each orthonormal regressor q takes qq' from I - H, so each sample's `(I - H_gg)^-1 e_g` follows from
    the last by Sherman and Morrison's formula, whatever the number of replicates.
    """
    order = np.argsort(samples, kind="stable")
    owners, firsts = samples[order], np.flatnonzero(np.diff(samples[order], prepend=-1))
    replicated = len(firsts) < len(order)
    design = np.concatenate([np.ones((len(chains), 1, len(order))), centred.T[chains][..., order]], axis=1)
    basis = np.linalg.qr(design.mT)[0].mT.copy()
    coefficients = basis @ targets[order]
    # Rows hold (I - H_gg)^-1 times each regressor still to come, then times each class's residual.
    solved = np.concatenate([basis, np.tile(targets[order].T, (len(chains), 1, 1))], axis=1)
    errors, classes = np.empty(basis.shape[:2]), targets.shape[1]
    for link in range(basis.shape[1]):
        products = basis[:, link, None] * solved[:, link:]
        if replicated:
            products = np.add.reduceat(products, firsts, axis=2)
        products[:, -classes:] -= coefficients[:, link, :, None]
        gains = products[:, 1:] / np.maximum(1 - products[:, :1], 1e-9)
        solved[:, link + 1 :] += solved[:, link, None] * (gains.take(owners, axis=2) if replicated else gains)
        errors[:, link] = np.sqrt(np.mean(solved[:, -classes:] ** 2, axis=(1, 2)))
    return np.where(chains >= 0, errors[:, 1:], np.inf)
