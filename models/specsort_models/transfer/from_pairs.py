"""A standardisation from standards that were measured on both instruments."""

from itertools import chain

import numpy as np

from specsort_models.runtime.frozen import Frozen
from specsort_models.runtime.standardisation import Standardisation
from specsort_models.transfer import patterns, pointwise
from specsort_models.transfer.blending import Fit, by_name, weights_of, with_patterns
from specsort_models.transfer.space import TrainingSpace
from specsort_models.transfer.standards import Standards
from specsort_models.units import Floats

_FIRST, _SECOND = (list(chain(*step.METHODS.values())) for step in (pointwise, patterns))
# Of the error in the spectra, beside that in the model's outputs. It is steadier, but less to the point.
_SPECTRAL_SHARE = 0.5


def fit(home: Frozen, standards: Standards) -> Fit:
    original = standards.original
    assert original is not None
    space, source, scans = TrainingSpace(home.gate), standards.means, standards.scans
    tried = np.empty((len(_FIRST), len(_SECOND), *source.shape))
    firsts = []
    for out in standards.folds():
        firsts.append([method(source[~out], original[~out], home.kept) for method in _FIRST])
        for row, first in enumerate(firsts[-1]):
            deviations = first.apply(source) - first.centre
            residuals = original[~out] - first.centre - deviations[~out]
            for column, method in enumerate(_SECOND):
                amounts = deviations[out] @ method(deviations[~out], residuals, space).T
                tried[row, column, out] = first.centre + deviations[out] + amounts @ residuals
    wanted = original, home.answer(original).values, home.scores(original)
    losses = np.array([[_loss(home, space, each, *wanted) for each in row] for row in tried])
    weights = weights_of(losses, len(standards))
    of_first, of_second = weights.sum(axis=1), weights.sum(axis=0)

    def blend(candidates: list[Standardisation], source: Floats, target: Floats) -> Standardisation:
        first = _blended(candidates, of_first)
        deviations = first.apply(source) - first.centre
        residuals = target - first.centre - deviations
        sensors = np.tensordot(of_second, [method(deviations, residuals, space) for method in _SECOND], 1)
        return with_patterns(first, sensors, residuals, deviations, space)

    held_out = np.empty_like(scans)
    for out, candidates in zip(standards.folds(), firsts, strict=True):
        rows = out[standards.owner]
        held_out[rows] = blend(candidates, source[~out], original[~out]).apply(scans[rows])
    whole = blend([method(source, original, home.kept) for method in _FIRST], source, original)
    methods = by_name(pointwise.METHODS, of_first) | by_name(patterns.METHODS, of_second)
    unbiased = np.zeros((len(home.quantities), len(scans)))
    return Fit(whole, methods, held_out, unbiased[:, 0], unbiased)


def _blended(candidates: list[Standardisation], weights: Floats) -> Standardisation:
    used = [(each, weight) for each, weight in zip(candidates, weights, strict=True) if weight]
    width = max(len(each.taps) for each, _ in used)
    taps = [weight * np.pad(each.taps, [((width - len(each.taps)) // 2,), (0,)]) for each, weight in used]
    offset = np.sum([weight * each.offset for each, weight in used], axis=0)
    return Standardisation.pointwise(np.sum(taps, axis=0), offset, candidates[0].centre)


def _loss(
    home: Frozen, space: TrainingSpace, y: Floats, original: Floats, values: Floats, scores: Floats
) -> float:
    """`values` and `scores` are the model's for `original`."""
    squares = list(((home.answer(y).values - values) ** 2).mean(axis=1))
    if len(gaps := home.scores(y) - scores) > 1:
        squares.append(gaps.var(axis=0).mean())
    spectral = space.squares(y - original).mean()
    outputs = np.log(np.array(squares or [spectral]) + 1e-300).mean()
    return float(outputs + _SPECTRAL_SHARE * (np.log(spectral + 1e-300) - outputs))
