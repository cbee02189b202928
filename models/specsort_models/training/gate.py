"""Fitting the gate, and setting its threshold from spectra that it has not seen."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from specsort_models.fitting.algebra import class_means, degrees_of_freedom, pooled_covariance, principal_axes
from specsort_models.preprocessing.msc import slope_row
from specsort_models.runtime.gate import Gate
from specsort_models.runtime.kernels import LEAST_SCALE, UNDIVIDED
from specsort_models.runtime.projection import Projection
from specsort_models.training.dataset import Dataset, Fold
from specsort_models.units import Floats

_MOST_COMPONENTS = 15
_SCALE_FACTOR = 2
_ANY_MEAN = np.array([-1e30, 1e30])


class GateDesign:
    """The choices that the gates of all folds share, so that their distances can be pooled."""

    def __init__(self, data: Dataset, folds: list[Fold]) -> None:
        (n, p), smallest = data.y.shape, min(len(train) for train, _ in folds)
        self.components = max(1, min(_MOST_COMPONENTS, n // 3, p - 3, smallest - len(data.classes)))
        total = data.y.sum(axis=0)
        means = [total / n, *((total - data.y[test].sum(axis=0)) / len(train) for train, test in folds)]
        self.uses_msc = bool((data.y @ np.transpose([slope_row(m) for m in means]) > LEAST_SCALE).all())

    def fit(self, data: Dataset) -> Gate:
        """A gate whose Q and M still have to be weighted; see `with_threshold`."""
        y, offsets = data.y, data.y.mean(axis=1)
        slope = slope_row(y.mean(axis=0)) if self.uses_msc else np.zeros(y.shape[1])
        fixed_scale = 0.0 if self.uses_msc else 1.0
        scales = y @ slope + fixed_scale
        corrected = y - offsets[:, None]
        corrected /= scales[:, None]
        centre = corrected.mean(axis=0)
        corrected -= centre
        _, loadings, scores = principal_axes(corrected, self.components)
        means = class_means(scores, data.truth)
        variances, rotation = np.linalg.eigh(pooled_covariance(scores, data.truth, means))
        return Gate(
            slope=slope,
            fixed_scale=fixed_scale,
            centre=centre,
            loadings=rotation.T @ loadings,
            precision=1 / variances,
            means=means @ rotation,
            scale_range=np.array([scales.min() / _SCALE_FACTOR, scales.max() * _SCALE_FACTOR]),
            mean_range=offsets.mean() + np.array([-1, 1]) * _reach(offsets, data),
        )


def _reach(offsets: Floats, data: Dataset) -> float:
    """How far from the usual baseline a good spectrum may lie."""
    return float(max(3 * np.abs(offsets - offsets.mean()).max(), 0.01 * np.ptp(data.y[0])))


def with_threshold(gate: Gate, distances: Floats, false_reject: float) -> Gate:
    """Weight Q and M, given their out-of-fold values (2, n), so that the threshold is a score of 1."""
    # Noise-free spectra can leave no residual at all, and then rounding must not set the scale.
    means = np.maximum(distances.mean(axis=1), [1e-14 * float(gate.centre @ gate.centre) + 1e-30, 1e-9])
    freedom = degrees_of_freedom(distances, means)
    weights = freedom / means
    q_weight, m_weight = weights / max(_threshold(weights @ distances, freedom.sum(), false_reject), 1e-3)
    return replace(gate, q_weight=float(q_weight), m_weight=float(m_weight))


def _threshold(scores: Floats, freedom: float, false_reject: float) -> float:
    rank = math.ceil((len(scores) + 1) * (1 - false_reject))
    if rank <= len(scores):
        return float(np.sort(scores)[rank - 1])
    # One new spectrum in n + 1 exceeds the highest of n scores, so go on from there along a chi-square tail.
    wanted, reached = chdtri(freedom, [false_reject, 1 / (len(scores) + 1)])
    return float(wanted * max(scores.max() / reached, 1))


def guarding(gate: Gate, projection: Projection) -> Gate:
    """Q and M ignore offset and scale, so those get close limits where they can sway the model."""
    if (projection.divisors == UNDIVIDED).any():
        widest = gate.scale_range
        weakest, strongest = widest * [_SCALE_FACTOR, 1 / _SCALE_FACTOR]
        margin = max(strongest - weakest, 0.1)
        gate = replace(gate, scale_range=np.clip([weakest - margin, strongest + margin], *widest))
    swayed = np.abs(projection.rows.sum(axis=1)) > 1e-6 * np.abs(projection.rows).sum(axis=1)
    return gate if swayed.any() else replace(gate, mean_range=_ANY_MEAN)


def fit_gate(data: Dataset, false_reject: float = 0.01, seed: int = 0) -> tuple[Gate, Floats]:
    """A gate on its own, and the out-of-fold scores (n,) of the training spectra."""
    folds = data.folds(seed=seed)
    design, distances = GateDesign(data, folds), np.empty((2, len(data)))
    for train, test in folds:
        distances[:, test] = design.fit(data[train]).distances(data.y[test])
    gate = replace(with_threshold(design.fit(data), distances, false_reject), mean_range=_ANY_MEAN)
    return gate, gate.limits[:2] @ distances
