"""A standardisation from samples of known class or value, measured on the new instrument alone."""

from itertools import chain

import numpy as np

from specsort_models.runtime.frozen import Frozen
from specsort_models.runtime.heads.ensemble import Ensemble
from specsort_models.runtime.heads.linear import Linear
from specsort_models.runtime.standardisation import Standardisation
from specsort_models.transfer.blending import Fit, by_name, weights_of, with_patterns
from specsort_models.transfer.patterns import noise_removal
from specsort_models.transfer.space import TrainingSpace
from specsort_models.transfer.standards import Standards
from specsort_models.units import Floats

# How much of the standards' difference from the training spectra is put down to the instrument: of that
# within the training space, and of that in level and scale. What lies outside the space always is.
_OFFSETS = {"offset outside the training space": [(0, 0), (0, 1)], "mean offset": [(1, 0), (1, 1)]}
_CAUTIONS = {"no patterns": [np.inf], "noise removal": [100.0, 10.0]}
_CANDIDATES = np.array(
    [(*offset, 1 / caution) for offset in chain(*_OFFSETS.values()) for caution in chain(*_CAUTIONS.values())]
)
_GATE_SHARE = 0.3


def fit(home: Frozen, standards: Standards, class_means: Floats, level: float) -> Fit:
    """`class_means` are as the gate corrects them, and `level` is the training spectra's mean value."""
    space, source, expected = TrainingSpace(home.gate), standards.means, class_means[standards.truth]
    owner = standards.owner

    def held_out(choice: Floats) -> tuple[Floats, Floats]:
        y, biases = np.empty_like(standards.scans), np.empty((len(home.quantities), len(owner)))
        for out in standards.folds():
            found = _standardisation(home, space, source[~out], expected[~out], level, *choice)
            y[out[owner]] = found.apply(standards.scans[out[owner]])
            biases[:, out[owner]] = _biases(home, found.apply(source[~out]), standards.values[:, ~out])[
                :, None
            ]
        return y, biases

    losses = np.array([_loss(home, standards, *held_out(choice)) for choice in _CANDIDATES])
    weights = weights_of(losses, len(standards))
    chosen, grid = weights @ _CANDIDATES, weights.reshape(-1, sum(map(len, _CAUTIONS.values())))
    methods = by_name(_OFFSETS, grid.sum(axis=1)) | by_name(_CAUTIONS, grid.sum(axis=0))
    whole, (y, biases) = _standardisation(home, space, source, expected, level, *chosen), held_out(chosen)
    return Fit(whole, methods, y, _biases(home, whole.apply(source), standards.values), biases)


def mean_offset(
    home: Frozen, space: TrainingSpace, source: Floats, expected: Floats, level: float
) -> Standardisation:
    return _standardisation(home, space, source, expected, level, inside=1, levelling=1, boldness=0)


def _standardisation(
    home: Frozen,
    space: TrainingSpace,
    source: Floats,
    expected: Floats,
    level: float,
    inside: float,
    levelling: float,
    boldness: float,
) -> Standardisation:
    gate, mean = home.gate, source.mean(axis=0)
    scales = gate.scales(source)
    gaps = scales[:, None] * expected + source.mean(axis=1, keepdims=True) - source
    outside = space.outside(gaps)
    # A few samples differ from their classes' means by chance too, so only the excess counts.
    scores = gaps.mean(axis=0) @ space.loadings.T
    excess = np.maximum(1 - 1 / (gate.precision * len(source) * scores**2 + 1e-300), 0)
    moved = mean + outside.mean(axis=0) + inside * (excess * scores) @ space.loadings
    gain = 1 + levelling * (1 / max(scales.mean(), 1e-3) - 1)
    centre = gain * (moved - moved.mean()) + moved.mean() + levelling * (level - moved.mean())
    first = Standardisation.pointwise(np.full((1, len(mean)), gain), -gain * mean, centre)
    if not boldness:
        return first
    deviations, residuals = gain * (source - mean), gain * (outside - outside.mean(axis=0))
    sensors = noise_removal(deviations, residuals, space, 1 / boldness)
    return with_patterns(first, sensors, residuals, deviations, space)


def _biases(home: Frozen, y: Floats, values: Floats) -> Floats:
    """The mean error of each quantity, as far as it is more than chance."""
    biases = np.zeros(len(values))
    for row, errors in enumerate(values - home.answer(y).values if len(values) else ()):
        errors = errors[np.isfinite(errors)]
        # Only these heads add their first feature to the value as it is.
        if len(errors) > 1 and isinstance(home.quantities[row].head, Linear | Ensemble):
            mean, doubt = errors.mean(), errors.var(ddof=1) / len(errors)
            biases[row] = mean * mean**2 / (mean**2 + doubt + 1e-300)
    return biases


def _loss(home: Frozen, standards: Standards, y: Floats, biases: Floats) -> float:
    answers, truth = home.answer(y), standards.truth[standards.owner]
    squares = []
    if home.quantities:
        squares += list(
            np.nanmean((answers.values + biases - standards.values[:, standards.owner]) ** 2, axis=1)
        )
    if len(answers.membership) > 1:
        squares.append(((1 - answers.membership[truth, np.arange(len(y))]) ** 2).mean() + 0.02)
    if len(answers.class_distance):
        squares.append(1 + (answers.class_distance[truth, np.arange(len(y))].clip(0) ** 2).mean())
    # A spectrum that fails another of the gate's checks has no score.
    misfit = np.log(1 + home.gate.scores(y).clip(max=1e3)).mean()
    return float(np.log(np.array(squares or [1.0]) + 1e-300).mean() + _GATE_SHARE * misfit)
