"""Weighting the methods of a transfer by how they do on standards that they did not see."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from specsort_models.runtime.standardisation import Standardisation
from specsort_models.transfer.space import TrainingSpace
from specsort_models.units import Floats

# Ten standards give a noisy loss, so the best method alone does worse than a soft blend.
_TEMPERING = 0.5
_LEAST_WEIGHT = 0.02
# Each pattern costs time in every answer.
_MOST_PATTERNS, _LEAST_EFFECT = 12, 5e-3


class Fit(NamedTuple):
    """`held_out` holds the standards' scans, each standardised without its standard.

    `biases` are added to the quantities, and `held_out_biases` (quantities, scans) to those of `held_out`.
    """

    standardisation: Standardisation
    methods: dict[str, float]
    held_out: Floats
    biases: Floats
    held_out_biases: Floats


def weights_of(losses: Floats, standards: int) -> Floats:
    """From logarithms of mean squared errors."""
    weights = softmax(-_TEMPERING * standards * np.nan_to_num(losses, nan=1e3, posinf=1e3))
    weights[weights < _LEAST_WEIGHT * weights.max()] = 0
    return np.asarray(weights / weights.sum())


def by_name(methods: Mapping[str, Sequence[object]], weights: Floats) -> dict[str, float]:
    names = np.array([name for name, variants in methods.items() for _ in variants])
    sums = {name: round(float(weights[names == name].sum()), 3) for name in methods}
    return {name: weight for name, weight in sums.items() if weight}


def with_patterns(
    first: Standardisation, sensors: Floats, patterns: Floats, deviations: Floats, space: TrainingSpace
) -> Standardisation:
    """As few patterns as have the effect of these on spectra like the standards' `deviations`."""
    sizes, axes = np.linalg.eigh(space.weigh(patterns) @ patterns.T + 1e-6 * _unit(patterns @ patterns.T))
    real = sizes > 1e-12 * max(sizes[-1], 0)
    roots, axes = np.sqrt(sizes[real]), axes[:, real]
    sensors, patterns = (axes * roots).T @ sensors, (axes / roots).T @ patterns
    amounts = sensors @ deviations.T
    effects, turn = np.linalg.eigh(amounts @ amounts.T)
    turn = turn[:, effects > _LEAST_EFFECT * effects.max(initial=0)][:, -_MOST_PATTERNS:]
    return replace(first, sensors=turn.T @ sensors, patterns=turn.T @ patterns)


def _unit(products: Floats) -> Floats:
    return np.asarray(products / max(np.trace(products), 1e-300))
