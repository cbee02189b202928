"""Fitting the test of fit, and setting each class's limit from spectra that it has not seen."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import ndtr, ndtri

from specsort_models.assessment.uncertainty import samples_per_class
from specsort_models.fitting.algebra import class_means, class_medians, median
from specsort_models.runtime.conformity import Conformity
from specsort_models.runtime.part import Ints
from specsort_models.training.dataset import Dataset, Fold
from specsort_models.units import Floats


class _View(NamedTuple):
    """How the bins are compared.

    `derivatives` weights each order, and `normalised` first brings the spectra to one scale. `scaling` is 1
    to autoscale and 0.5 for Pareto scaling. `ridge` is a share of the variance within the classes.
    """

    derivatives: dict[int, float]
    normalised: bool
    scaling: float
    ridge: float


_BINS = 64
# Scale helps to tell close classes apart. One class alone does better without it, and with less noise.
_SEVERAL_CLASSES = _View({1: 0.5, 2: 1.0}, normalised=False, scaling=1.0, ridge=1e-3)
_ONE_CLASS = _View({1: 1.0}, normalised=True, scaling=0.5, ridge=4e-4)
# Of the distance in all directions, and of that in the span of the class means.
_WEIGHTS = np.array([2.0, 1.0])
# A class's own figures count as much as all classes' together once it has this many samples.
_SAMPLES_FOR_CENTRE, _SAMPLES_FOR_SPREAD = 1, 4
# Limits, in class distances: a share of the way to the nearest other class, within these bounds.
_SHARE_OF_GAP, _TIGHTEST, _WIDEST = 0.2, 0.84, 2.58
ONE_CLASS_REJECT = 0.075
FAR = 4.5
_KNOTS = 41


def fit_class_space(data: Dataset) -> Conformity:
    """The bins, whitening and class means. `with_limits` completes them."""
    return _class_space(*_binned(data), data.truth)


def _binned(data: Dataset) -> tuple[Conformity, Floats]:
    """A space that only bins, and the spectra (n, bins) in it."""
    points, classes = len(data.x), len(data.classes)
    bins = min(_BINS, points)
    space = replace(
        Conformity.without_bins(classes),
        edges=np.arange(bins + 1) * points // bins,
        normalised=(_SEVERAL_CLASSES if classes > 1 else _ONE_CLASS).normalised,
        centre=np.zeros(bins),
        whitening=np.eye(bins),
    )
    return space, space.whitened(data.y).T


def _class_space(space: Conformity, binned: Floats, truth: Ints) -> Conformity:
    means = class_means(binned, truth)
    chosen = _SEVERAL_CLASSES if len(means) > 1 else _ONE_CLASS
    # Every derivative follows from the first differences, so a square matrix on those gives the same lengths.
    differences = np.diff(binned)
    rows = [w * _derivative(differences, order, chosen.scaling) for order, w in chosen.derivatives.items()]
    view = np.asarray(np.linalg.qr(np.vstack(rows), mode="r"))
    within = differences - np.diff(means)[truth]
    covariance = view @ (within.T @ within / len(truth)) @ view.T
    # The floor serves classes without any spread.
    ridge = chosen.ridge * max(np.trace(covariance), 1e-9)
    root = np.linalg.cholesky(covariance + ridge * np.eye(len(view)))
    whitening = solve_triangular(root, view, lower=True) @ np.diff(np.eye(binned.shape[1]), axis=0)
    centre = means.mean(axis=0)
    whitening = np.linalg.svd((means - centre) @ whitening.T).Vh @ whitening
    spanned = (means - centre) @ whitening[: len(means) - 1].T
    return replace(space, centre=centre, whitening=whitening, means=spanned)


def _derivative(differences: Floats, order: int, scaling: float) -> Floats:
    """Rows on the first differences that give those of this order, scaled to a total variance of about 1."""
    rows = np.diff(np.eye(differences.shape[1]), order - 1, axis=0)
    variances = np.diff(differences, order - 1).var(axis=0)
    floor = 1e-2 * median(variances) + 1e-12 * variances.mean() or 1.0
    divisors = (variances + floor) ** scaling
    return np.asarray(rows / np.sqrt(divisors * ((variances + floor) / divisors).sum())[:, None])


def with_limits(
    space: Conformity, squares: Floats, truth: Ints, samples: Ints, reject: float | None
) -> Conformity:
    """From out-of-fold `squared_distances` and each class's number of samples.

    `reject` is the share of its own samples that a class may refuse. By default a class is the stricter, the
    closer another lies: close relatives in the library mean close relatives outside it.
    """
    terms = np.array([np.log(np.maximum(squares[0], 1e-300)), squares[1] ** 0.25])
    own = np.arange(len(truth))
    centres, spreads = np.array([_usual(term[truth, own], truth, samples) for term in terms]).swapaxes(0, 1)
    slopes = (_WEIGHTS * [1, space.means.size > 0])[:, None] / spreads
    blended = np.einsum("tc,tcn->cn", slopes, terms - centres[..., None])
    centre, spread = _usual(blended[truth, own], truth, samples)
    distances = (blended - centre[:, None]) / spread[:, None]
    coefficients = np.vstack([slopes, -(slopes * centres).sum(axis=0) - centre]) / spread
    if reject is None and len(samples) > 1:
        gaps = class_medians(distances.T, truth)
        np.fill_diagonal(gaps, np.inf)
        limits = np.clip(_SHARE_OF_GAP * gaps.min(axis=0), _TIGHTEST, _WIDEST)
    else:
        limits = np.full(len(samples), -ndtri(reject or ONE_CLASS_REJECT))
    knots, shares = _shares_beyond(distances[truth, own])
    return replace(space, coefficients=coefficients.T, limits=limits, far=FAR, knots=knots, shares=shares)


def held_out_squares(data: Dataset, folds: list[Fold]) -> Floats:
    squares = np.empty((2, len(data.classes), len(data)))
    space, binned = _binned(data)
    for train, test in folds:
        squares[..., test] = _class_space(space, binned[train], data.truth[train]).squared_distances(
            data.y[test]
        )
    return squares


def fit_conformity(data: Dataset, reject: float | None = None, seed: int = 0) -> Conformity:
    """A test of fit on its own."""
    squares, samples = (
        held_out_squares(data, data.folds(seed=seed)),
        samples_per_class(data.truth, data.groups),
    )
    return with_limits(fit_class_space(data), squares, data.truth, samples, reject)


def with_own_limits(limits: Floats) -> Conformity:
    """For a method whose head gives normal scores as class distances."""
    knots = np.linspace(-6, 6, 241)
    far = max(FAR, float(limits.max()))
    return replace(
        Conformity.without_bins(len(limits)), limits=limits, far=far, knots=knots, shares=ndtr(-knots)
    )


def _usual(values: Floats, truth: Ints, samples: Ints) -> tuple[Floats, Floats]:
    """Each class's mean and standard deviation, drawn towards all classes' where it has few samples."""
    medians = class_medians(values, truth)[truth]
    reach = 6 * median(np.abs(values - medians))
    values = np.clip(values, medians - reach, medians + reach)  # so that one odd sample widens no class
    sizes = np.bincount(truth)
    means = np.bincount(truth, values) / sizes
    squares = np.bincount(truth, (values - means[truth]) ** 2) / sizes * samples
    pooled = squares.sum() / max((samples - 1).sum(), 1)
    centres = (samples * means + _SAMPLES_FOR_CENTRE * values.mean()) / (samples + _SAMPLES_FOR_CENTRE)
    variances = (squares + _SAMPLES_FOR_SPREAD * pooled) / (samples - 1 + _SAMPLES_FOR_SPREAD)
    return centres, np.sqrt(variances) + 1e-3


def _shares_beyond(distances: Floats) -> tuple[Floats, Floats]:
    """Quantiles of the held-out class distances. Past the ends they follow a normal tail."""
    end = 1 / (len(distances) + 1)
    shares = np.linspace(1 - end, end, _KNOTS)
    knots, steps = np.quantile(distances, 1 - shares, method="weibull"), np.array([0.5, 1, 2, 4])
    tail = ndtr(ndtri(end) - steps)
    return np.r_[knots[0] - steps[::-1], knots, knots[-1] + steps], np.r_[1 - tail[::-1], shares, tail]
