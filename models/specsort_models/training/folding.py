"""Folding fitted steps into rows that apply to the raw spectrum.

Steps are linear but for at most one SNV or MSC, which divides by one number per spectrum. Rows are pushed
backwards through the steps, and the division is left to the kernels.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from specsort_models.errors import RecipeError
from specsort_models.fitting.branch import Branch
from specsort_models.preprocessing.msc import MSC
from specsort_models.preprocessing.savitzky_golay import SavitzkyGolay
from specsort_models.preprocessing.snv import SNV
from specsort_models.runtime import kernels
from specsort_models.runtime.head import Head
from specsort_models.runtime.heads.linear import Linear
from specsort_models.runtime.projection import Projection
from specsort_models.units import Floats


def freeze(
    pipelines: Sequence[Sequence[Any]], gate_slope: Floats
) -> tuple[Projection, list[tuple[Head, int]]]:
    """Fold fitted pipelines into one projection. Each has a head, which takes that many features in turn.

    One without steps stands for the unnamed class of a model without classes, whose score is 0.
    """
    branches, heads, first = [], [], 0
    for steps in pipelines:
        own, head = _branches(steps) if steps else ([], Linear())
        features = max((branch.first + len(branch.weights) for branch in own), default=1)
        branches += [branch._replace(first=first + branch.first) for branch in own]
        heads.append((head, features))
        first += features
    return fold(branches, gate_slope), heads


def _branches(steps: Sequence[Any]) -> tuple[list[Branch], Head]:
    """A method that has pipelines of its own gives them by `branches()`."""
    *leading, classifier = steps
    head, weights, offset = classifier.freeze()
    if hasattr(classifier, "branches"):
        return [b._replace(steps=[*leading, *b.steps]) for b in classifier.branches()], head
    weights = np.eye(classifier.n_features_in_) if weights is None else weights
    offset = np.zeros(len(weights)) if offset is None else offset
    return [Branch(leading, weights, offset)], head


def fold(branches: Sequence[Branch], gate_slope: Floats) -> Projection:
    """Rows with one divisor and one feature are summed, so a linear ensemble costs little more than a member.

    An MSC that equals the gate's takes its slope from there.
    """
    offset = np.zeros(max(branch.first + len(branch.weights) for branch in branches))
    windows: list[Floats] = []
    slopes: list[Floats] = []
    rows: dict[tuple[str, int, int], Floats] = {}
    for branch in branches:
        before, normaliser, after = _split(branch.steps)
        weights, constant = _pull_back(after, branch.weights)
        kind, index = "moment", kernels.UNDIVIDED
        if isinstance(normaliser, MSC):
            constant += normaliser.reference_.mean() * weights.sum(axis=1)
            slope = _pull_back(before, normaliser.slope_[None])[0][0]
            shared = np.array_equal(slope, gate_slope)
            kind, index = ("moment", kernels.SCALE) if shared else ("slope", _index(slopes, slope))
        elif normaliser is not None:
            kind, index = (
                ("window", _index(windows, before[0].weights_)) if before else ("moment", kernels.SPREAD)
            )
        if normaliser is not None:
            weights = _pull_back(before, weights - weights.mean(axis=1, keepdims=True))[0]
        offset[branch.first : branch.first + len(weights)] += constant + branch.offset
        for target, row in enumerate(weights, branch.first):
            rows[kind, index, target] = rows.get((kind, index, target), 0) + row
    start = {"moment": 0, "window": kernels.MOMENTS, "slope": kernels.MOMENTS + len(windows)}
    widths = np.array([len(window) for window in windows], dtype=np.int64)
    widest = widths.max(initial=0)
    return Projection(
        rows=np.array(list(rows.values())),
        divisors=np.array([start[kind] + index for kind, index, _ in rows]),
        targets=np.array([target for _, _, target in rows]),
        offset=offset,
        slopes=np.reshape(slopes, (len(slopes), len(gate_slope))),
        filters=np.reshape(
            [np.pad(w, (0, widest - len(w))) for w in windows], (len(windows), widest, widest)
        ),
        widths=widths,
    )


def _split(steps: Sequence[Any]) -> tuple[Sequence[Any], SNV | MSC | None, Sequence[Any]]:
    places = [i for i, step in enumerate(steps) if isinstance(step, SNV | MSC)]
    if not places:
        return [], None, steps
    if len(places) > 1:
        raise RecipeError("A recipe may have one SNV or MSC, not several; `auto` adds its own.")
    before, normaliser, after = steps[: places[0]], steps[places[0]], steps[places[0] + 1 :]
    if len(before) > 1 or not all(isinstance(step, SavitzkyGolay) for step in before):
        raise RecipeError(f"Only Crop and one SavitzkyGolay may come before {type(normaliser).__name__}.")
    return before, normaliser, after


def _pull_back(steps: Sequence[Any], rows: Floats) -> tuple[Floats, Floats]:
    """Rows on the first step's input and a constant, which equal `rows` on the last step's output."""
    constant = np.zeros(len(rows))
    for step in reversed(steps):
        constant += rows @ step.transform(np.zeros((1, step.n_features_in_)))[0]
        rows = step.inverse_transform(rows) if hasattr(step, "get_support") else step.pull_back(rows)
    return rows, constant


def _index(known: list[Floats], array: Floats) -> int:
    if not any(np.array_equal(other, array) for other in known):
        known.append(array)
    return next(i for i, other in enumerate(known) if np.array_equal(other, array))
