"""Linear algebra that PCA, LDA and the gate share."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from specsort_models.errors import DataError
from specsort_models.runtime.part import Ints
from specsort_models.units import Floats

_LEAST_VARIANCE = 1e-12
_RIDGE = 1e-9
# Beyond this many rows and columns, an exact decomposition costs far more than the leading vectors need.
_EXACT_UP_TO = 500
# On the public sets, these leave a residual within 0.01% of the least possible.
_SPARE_VECTORS, _ITERATIONS = 9, 3


class Axes(NamedTuple):
    """Variances (k,), unit loadings (k, p), and the scores (n, k) of the rows that gave them."""

    variances: Floats
    loadings: Floats
    scores: Floats


def principal_axes(centred: Floats, count: int) -> Axes:
    """Up to `count` of them, without those of negligible variance."""
    n, p = centred.shape
    side = min(n, p)
    count = min(count, side)
    if side > _EXACT_UP_TO and count < side // 10:
        basis = _leading_subspace(centred, count + _SPARE_VECTORS)
    else:
        # The Gram matrix finds the leading subspace cheaply, and the SVD within it restores the digits.
        gram = centred @ centred.T if n < p else centred.T @ centred
        vectors = linalg.eigh(gram, subset_by_index=(side - count, side - 1))[1][:, ::-1]
        basis = np.linalg.qr(centred.T @ vectors).Q if n < p else vectors
    projected = (basis.T @ centred.T).T
    _, singular, rotation = np.linalg.svd(np.linalg.qr(projected, mode="r"))
    if singular[0] == 0:
        raise DataError("All the spectra are identical, so there is nothing to learn from.")
    count = min(count, int((singular**2 > _LEAST_VARIANCE * singular[0] ** 2).sum()))
    loadings = fix_signs(rotation[:count] @ basis.T)
    return Axes(singular[:count] ** 2 / (n - 1), loadings, projected @ (loadings @ basis).T)


def _leading_subspace(centred: Floats, size: int) -> Floats:
    """Orthonormal columns (p, size), by subspace iteration from random sums of the rows."""
    # BLAS is quicker with the narrow factor on the left.
    basis = np.linalg.qr((np.random.default_rng(0).normal(size=(len(centred), size)).T @ centred).T).Q
    for _ in range(_ITERATIONS):
        basis = np.linalg.qr((basis.T @ centred.T @ centred).T).Q
    return basis


def median(values: Floats) -> Floats:
    """Along the first axis, of finite values. Sorting is twice as fast as `np.median`, and more for a few."""
    ordered = np.sort(values, axis=0)
    return np.asarray((ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2)


def class_medians(values: Floats, classes: Ints) -> Floats:
    """(c, ...), for class indices 0 to c - 1."""
    return np.array([median(values[classes == c]) for c in range(classes.max() + 1)])


def degrees_of_freedom(distances: Floats, means: Floats) -> Floats:
    """Of the scaled chi-square that has each row's mean and variance."""
    return np.asarray(np.clip(2 / np.maximum((distances / means[:, None]).var(axis=1, ddof=1), 1e-9), 1, 250))


def fix_signs(vectors: Floats) -> Floats:
    """Make the entry of largest magnitude in each row positive."""
    largest = np.take_along_axis(vectors, np.abs(vectors).argmax(axis=1)[:, None], axis=1)
    return np.where(largest < 0, -vectors, vectors)


def class_means(values: Floats, classes: Ints) -> Floats:
    """(c, d), for class indices 0 to c - 1."""
    members = classes == np.arange(classes.max() + 1)[:, None]
    means: Floats = (members / members.sum(axis=1, keepdims=True)) @ values
    return means


def pooled_covariance(values: Floats, classes: Ints, means: Floats) -> Floats:
    """The within-class covariance, with a small ridge that keeps it invertible."""
    deviations = values - means[classes]
    covariance: Floats = deviations.T @ deviations / max(len(values) - len(means), 1)
    # Where every class is one repeated point, the spread between the classes sets the scale.
    scale = max(np.trace(covariance), _LEAST_VARIANCE * values.var(axis=0).sum()) or 1.0
    return covariance + np.eye(len(covariance)) * (_RIDGE * scale / len(covariance))
