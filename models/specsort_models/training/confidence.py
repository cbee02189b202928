"""A temperature for each pair of classes, from out-of-fold scores."""

import itertools

import numpy as np
from scipy.optimize import minimize_scalar

from specsort_models.runtime import kernels
from specsort_models.runtime.part import Ints
from specsort_models.units import Floats

_MOST_WRONG = 0.05
# Log odds, for the usual spectrum of a pair.
_LEAST_ODDS, _MOST_ODDS = 1e-3, 30.0


def pair_temperatures(scores: Floats, truth: Ints, samples: Ints, min_confidence: float) -> Floats:
    """(classes, classes), from scores (classes, n) and each class's number of samples.

    All are then raised together until the confident out-of-fold answers are nearly all right.
    """
    usable = np.isfinite(scores).all(axis=0)
    scores, truth = np.ascontiguousarray(scores[:, usable]), truth[usable]
    own = [scores[c, truth == c] - scores[:, truth == c] for c in range(len(scores))]
    temperatures = np.ones((len(scores), len(scores)))
    for a, b in itertools.combinations(range(len(scores)), 2):
        temperatures[a, b] = temperatures[b, a] = _temperature(own[a][b], own[b][a], samples[a] + samples[b])
    while True:
        codes = np.zeros(len(truth), np.uint8)
        nearest, confidence, _ = kernels.decide(scores, scores, scores, 1 / temperatures, 0.0, codes)
        # At a half or less, no temperature could take a label away.
        confident = confidence >= max(min_confidence, 0.75)
        if (nearest != truth)[confident].sum() <= _MOST_WRONG * confident.sum():
            return temperatures
        temperatures *= 1.05


def _temperature(first: Floats, second: Floats, samples: int) -> float:
    """From how far each of two classes' spectra lead the other class, in score.

    The usual lead gets the odds of two Student's t distributions, whose tails are heavy where samples are
    few. If some spectra trail, the odds are also no higher than a logistic fit's.
    """
    if not (len(first) and len(second)):
        return 1e30
    leads = np.r_[first, second]
    weights = np.r_[np.full(len(first), 0.5 / len(first)), np.full(len(second), 0.5 / len(second))]
    if (usual := float(weights @ leads)) <= 0:
        return float(np.abs(leads).max() or 1) / _LEAST_ODDS
    variance = max((first.var() + second.var()) / 2, 1e-12 * usual**2)
    odds = (samples - 1) / 2 * np.log1p(4 * usual**2 / variance / (samples + 2))
    if (leads < 0).any():
        best = minimize_scalar(
            lambda log: weights @ np.logaddexp(0, -np.exp(log) * leads / usual),
            bounds=(-6, 6),
            method="bounded",
        )
        odds = min(odds, np.exp(best.x))
    return usual / float(np.clip(odds, _LEAST_ODDS, _MOST_ODDS))
