"""Estimates of what a model can catch: a class that it was not trained on, and one blended into another."""

from dataclasses import dataclass, replace

import numpy as np

from specsort_models.assessment.foreign import Untrained
from specsort_models.errors import DataError
from specsort_models.recipes import Recipe
from specsort_models.runtime import kernels
from specsort_models.runtime.classification import Classification
from specsort_models.runtime.codes import Code
from specsort_models.runtime.frozen import AnswerArrays
from specsort_models.runtime.part import Ints
from specsort_models.training import Dataset, Training
from specsort_models.training.conformity import fit_conformity
from specsort_models.training.gate import fit_gate
from specsort_models.units import Floats

# Leaving a class out refits the gate in every fold, so large sets are thinned.
_SPECTRA_PER_FIT = 1000
_SHARES = np.array([0.01, 0.02, 0.05, *np.arange(1, 11) / 10])
_BLENDS_PER_FOLD, _ADDITIVES = 5, 3
# Of the blends whose pure host had its label, this share must lose it.
_CAUGHT = 0.9


@dataclass(frozen=True)
class Blend:
    """`share` of `additive` is the least that costs `host` its label; None if no share does."""

    host: str
    additive: str
    share: float | None


def left_out(training: Training, data: Dataset, index: int, recipe: Recipe, seed: int) -> Untrained | None:
    """What the other classes make of one, with the gate and the test of fit trained without it.

    The classifier is not trained again: its scores for the other classes stand in. `data` is on the points in
    use. None where the other classes are too few to train on.
    """
    frozen, y, others = training.model.frozen, data.y[data.truth == index], _thinned(data, index, seed)
    try:
        gate, _ = fit_gate(others, recipe.false_reject, seed)
        fit = fit_conformity(others, recipe.class_reject, seed)
    except DataError:
        return None
    rest, gate_score = np.arange(len(data.classes)) != index, gate.scores(y)
    scores, sharpness = frozen.scores(y)[rest], 1 / frozen.classes.decision.temperatures[np.ix_(rest, rest)]
    codes = np.where(gate_score > 1, Code.OUTLIER, Code.CLASSIFIED).astype(np.uint8)
    nearest, confidence, shares = kernels.decide(
        scores, scores, scores, sharpness, recipe.min_confidence, codes
    )
    if (limits := frozen.head.class_limits()) is None:
        distances = kernels.class_distances(fit.whitened(y), fit.means, fit.coefficients)
    else:
        fit, distances = replace(fit, limits=limits[rest]), frozen.answer(y).class_distance[rest]
    kernels.check_fit(distances, fit.limits, fit.far, nearest, codes)
    answers = AnswerArrays(codes, nearest, confidence, gate_score, shares, distances, scores[:0])
    return Untrained.of(Classification(others.classes, answers))


def _thinned(data: Dataset, without: int, seed: int) -> Dataset:
    rows = data.truth != without
    share, kept = _SPECTRA_PER_FIT / rows.sum(), []
    for c in np.unique(data.truth[rows]):
        samples = np.random.default_rng(seed).permutation(np.unique(data.groups[data.truth == c]))
        kept.append(samples[: max(round(share * len(samples)), 10)])
    return data[rows & np.isin(data.groups, np.concatenate(kept))]


def blends(training: Training, host: int, seed: int) -> list[Blend]:
    """For the host's closest classes, from weighted means of two spectra.

    Each is judged by the validation model that never saw its host sample. A real mixture need not be linear.
    """
    data, distances = training.data, training.validation.result.answers.class_distance[host]
    others = [c for c in range(len(data.classes)) if c != host]
    closest = sorted(others, key=lambda c: np.median(distances[data.truth == c]))[:_ADDITIVES]
    found = []
    for additive in closest:
        if len(kept := _labels_kept(training, host, np.flatnonzero(data.truth == additive), seed)):
            enough = np.maximum.accumulate(kept.mean(axis=0)[::-1])[::-1] <= 1 - _CAUGHT + 1e-9
            share = float(_SHARES[enough.argmax()]) if enough.any() else None
            found.append(Blend(data.classes[host], data.classes[additive], share))
    return found


def _labels_kept(training: Training, host: int, additives: Ints, seed: int) -> Floats:
    """(pairs of spectra, shares): whether the blend still has the host's label."""
    data, answers, random = training.data, training.validation.result.answers, np.random.default_rng(seed)
    labelled = (data.truth == host) & (answers.nearest == host) & (answers.code == Code.CLASSIFIED)
    kept = [np.empty((0, len(_SHARES)))]
    for frozen, test in training.validation.folds:
        if len(hosts := test[labelled[test]]):
            pure, added = (data.y[random.choice(rows, _BLENDS_PER_FOLD), None] for rows in (hosts, additives))
            mixed = frozen.answer((pure + _SHARES[:, None] * (added - pure)).reshape(-1, len(data.x)))
            kept.append(((mixed.code == Code.CLASSIFIED) & (mixed.nearest == host)).reshape(-1, len(_SHARES)))
    return np.vstack(kept)
