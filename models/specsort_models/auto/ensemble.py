"""What `auto` does alike for classes and for quantities: thinning replicates, and joining its members."""

from itertools import groupby

import numpy as np

from specsort_models.auto.members import Member
from specsort_models.fitting.branch import Branch
from specsort_models.runtime.head import Head
from specsort_models.runtime.heads.ensemble import Ensemble
from specsort_models.runtime.heads.linear import Linear
from specsort_models.runtime.part import Ints
from specsort_models.units import Floats

# Leaving a sample out costs the square of its size, and further replicates of it add little.
_MOST_REPLICATES = 50


def thinned(groups: Ints, truth: Ints) -> Ints:
    """The rows that remain when each sample keeps a limited, evenly spread number of spectra per class."""
    cells = np.unique([groups, truth], axis=1, return_inverse=True)[1].ravel()
    order, sizes = np.argsort(cells, kind="stable"), np.bincount(cells)
    place, size = np.arange(len(cells)) - (sizes.cumsum() - sizes).repeat(sizes), sizes.repeat(sizes)
    return np.sort(order[place * _MOST_REPLICATES % size < _MOST_REPLICATES])


def assemble(
    linear: list[Member], weights: Floats, kernels: list[Member], shares: Floats
) -> tuple[list[Branch], Head]:
    branches = []
    # The members of one view share their steps, so one branch serves them all.
    for steps, pairs in groupby(zip(weights, linear, strict=True), lambda pair: pair[1].branch.steps):
        terms = [(weight * member.branch.weights, weight * member.branch.offset) for weight, member in pairs]
        rows, offset = (np.sum(each, axis=0) for each in zip(*terms, strict=True))
        branches.append(Branch(steps, rows, offset))
    if not kernels:
        return branches, Linear()
    classes, width = len(branches[0].weights), max(len(member.branch.weights) for member in kernels)
    landmarks = []
    for number, ((steps, rows, offset, _), _, points) in enumerate(kernels):
        assert points is not None
        padding = 0, width - len(rows)
        padded = np.pad(rows, (padding, (0, 0))), np.pad(offset, padding)
        branches.append(Branch(steps, *padded, first=classes + number * width))
        landmarks.append(np.pad(points, ((0, 0), padding)))
    outputs = np.array([member.solution.weights for member in kernels]) * shares[:, None, None]
    biases = np.array([member.solution.offset for member in kernels]) * shares[:, None]
    return branches, Ensemble(np.array(landmarks), outputs, biases)


def plain_scores(branches: list[Branch], head: Head, spectra: Floats) -> Floats:
    """The plain, unfolded way to the scores (classes or 1, n)."""
    features = np.zeros((max(branch.first + len(branch.weights) for branch in branches), len(spectra)))
    for steps, weights, offset, first in branches:
        values = spectra
        for step in steps:
            values = step.transform(values)
        features[first : first + len(weights)] += weights @ values.T + offset[:, None]
    return head.apply(features).scores
