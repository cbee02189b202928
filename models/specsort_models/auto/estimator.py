"""Choosing and weighting `auto`'s members."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted, validate_data

from specsort_models.auto.members import Member, kernel_members, linear_members
from specsort_models.auto.ridge import Problem
from specsort_models.auto.views import PLANS, views
from specsort_models.classifiers.base import ScoreClassifier
from specsort_models.errors import DataError, RecipeError
from specsort_models.fitting.branch import Branch
from specsort_models.fitting.temperature import fit_temperature
from specsort_models.runtime.head import Freezing, Head
from specsort_models.runtime.heads.ensemble import Ensemble
from specsort_models.runtime.heads.linear import Linear
from specsort_models.runtime.part import Ints
from specsort_models.units import Floats

# Leaving a sample out costs the square of its size, and further replicates of it add little.
_MOST_REPLICATES = 50
# Weights are a held-out likelihood raised to this power. Picking the best member would chase noise.
_TEMPERING = 0.05
_KERNEL_MEMBERS = 4
_KERNEL_SHARES = (0.5, 0.75)
# Standard errors by which kernel members must lower the loss, since they are slower to serve.
_EVIDENCE = 1.5


class Auto(ScoreClassifier):
    """A weighted average of regularised discriminants over many preprocessings and ranges of the axis.

    With `nonlinear`, Gaussian-kernel members join when they clearly do better on held-out samples.
    """

    def __init__(self, nonlinear: bool = True) -> None:
        self.nonlinear = nonlinear

    def branches(self) -> list[Branch]:
        """The pipelines whose sum is the head's features."""
        return self.branches_

    def class_scores(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        values = validate_data(self, X, dtype=np.float64, reset=False)
        return _scores(self.branches_, self.frozen_.head, values).T

    def _learn(self, X: Floats, targets: Floats, groups: Ints) -> Freezing:
        if not isinstance(self.nonlinear, bool):
            raise RecipeError(f"nonlinear must be true or false, not {self.nonlinear!r}.")
        truth = targets.argmax(axis=1)
        if len(rows := _thinned(groups, truth)) < len(X):
            X, truth, groups = X[rows], truth[rows], groups[rows]
        problem = Problem(truth, groups)
        if problem.samples < 2:
            raise DataError("Auto needs at least two samples, but the spectra are all replicates of one.")
        linear = [member for view in views(X) for member in linear_members(view, problem)]
        weights = softmax([-_TEMPERING * problem.samples * member.discriminant.loss for member in linear])
        held_out = np.zeros_like(linear[0].discriminant.held_out)
        for weight, member in zip(weights, linear, strict=True):
            held_out += weight * member.discriminant.held_out
        kernels, share = _helpful_kernels(X, problem, held_out) if self.nonlinear else ([], 0.0)
        # Scores of unit spread let one temperature serve the models of all validation folds.
        parts = _assemble(linear, weights * (1 - share), kernels, share)
        scores = _scores(*parts, X[:: len(X) // 500 + 1])
        scale = 1 / (scores.std(axis=0).mean() or 1.0)
        self.branches_, head = _assemble(linear, weights * (1 - share) * scale, kernels, share * scale)
        self.preprocessing_ = list(linear[weights.argmax()].branch.steps[:-1])
        self.notes_ = [f"auto averages {len(linear)} linear models of different preprocessings and ranges."]
        if kernels:
            self.notes_.append(f"It adds {len(kernels)} kernel models, which did better on held-out samples.")
        return Freezing(head)


def _thinned(groups: Ints, truth: Ints) -> Ints:
    """The rows that remain when each sample keeps a limited, evenly spread number of spectra per class."""
    cells = np.unique([groups, truth], axis=1, return_inverse=True)[1].ravel()
    order, sizes = np.argsort(cells, kind="stable"), np.bincount(cells)
    place, size = np.arange(len(cells)) - (sizes.cumsum() - sizes).repeat(sizes), sizes.repeat(sizes)
    return np.sort(order[place * _MOST_REPLICATES % size < _MOST_REPLICATES])


def _helpful_kernels(spectra: Floats, problem: Problem, linear: Floats) -> tuple[list[Member], float]:
    """The best kernel members and their share of the vote; none unless they beat the `linear` log odds."""
    if problem.error(linear) == 0:
        return [], 0.0
    plans = tuple(plan for plan in PLANS if plan.radial)
    members = [member for view in views(spectra, plans) for member in kernel_members(view, problem)]
    members = sorted(members, key=lambda member: member.discriminant.loss)[:_KERNEL_MEMBERS]
    if not members:
        return [], 0.0

    def losses(odds: Floats) -> Floats:
        calibrated = odds / fit_temperature(odds, problem.truth, problem.samples)
        return np.asarray(np.bincount(problem.groups, problem.losses(calibrated)), dtype=np.float64)

    radial = np.mean([member.discriminant.held_out for member in members], axis=0)
    blends = {share: (1 - share) * linear + share * radial for share in _KERNEL_SHARES}
    share = min(blends, key=lambda share: losses(blends[share]).sum())
    gains = losses(linear) - losses(blends[share])
    clear = gains.mean() * np.sqrt(len(gains)) > _EVIDENCE * gains.std(ddof=1)
    return (members, share) if clear and problem.error(blends[share]) < problem.error(linear) else ([], 0.0)


def _assemble(
    linear: list[Member], weights: Floats, kernels: list[Member], share: float
) -> tuple[list[Branch], Head]:
    branches = [
        Branch(member.branch.steps, weight * member.branch.weights, weight * member.branch.offset)
        for weight, member in zip(weights, linear, strict=True)
    ]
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
    outputs = np.array([member.discriminant.weights for member in kernels]) * share / len(kernels)
    biases = np.array([member.discriminant.offset for member in kernels]) * share / len(kernels)
    return branches, Ensemble(np.array(landmarks), outputs, biases)


def _scores(branches: list[Branch], head: Head, spectra: Floats) -> Floats:
    """The plain, unfolded way to the class scores (classes, n)."""
    features = np.zeros((max(branch.first + len(branch.weights) for branch in branches), len(spectra)))
    for steps, weights, offset, first in branches:
        values = spectra
        for step in steps:
            values = step.transform(values)
        features[first : first + len(weights)] += weights @ values.T + offset[:, None]
    return head.apply(features).scores
