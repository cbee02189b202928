"""Turning class scores into probabilities with one temperature."""

import numpy as np
from scipy.optimize import minimize_scalar

from specsort_models.runtime.part import Ints
from specsort_models.units import Floats


def fit_temperature(scores: Floats, truth: Ints, samples: int) -> float:
    """The temperature at which the softmax of out-of-fold scores (classes, n) best predicts the true class.

    As in Platt's scaling the target is (samples + 1) / (samples + 2) rather than 1, so that a small set
    which happens to separate gives no certainty. The remainder goes to the other classes together:
    shared out evenly, it would let far classes flatten the odds between near ones.
    """
    usable = np.isfinite(scores).all(axis=0)
    if not usable.any():
        return 1.0
    gaps = scores[:, usable] - scores[truth[usable], np.flatnonzero(usable)]
    scale = float(np.abs(gaps).mean()) if gaps.any() else 1.0
    gaps[truth[usable], np.arange(gaps.shape[1])] = -np.inf
    rival = gaps.max(axis=0)
    doubt, typical = 1 / (samples + 2), float(np.median(np.abs(rival))) or scale
    # A spectrum far from every rival says no more about the next error than a typical one does.
    doubted = typical / np.maximum(-rival, typical)

    def loss(log_temperature: float) -> float:
        sharpness = np.exp(-log_temperature) / scale
        odds_against = rival * sharpness + np.log(np.exp((gaps - rival) * sharpness).sum(axis=0))
        return float((np.logaddexp(0, odds_against) - doubt * doubted * odds_against).sum())

    return scale * float(np.exp(minimize_scalar(loss, bounds=(-12, 6), method="bounded").x))
