"""Choosing and weighting `auto`'s members."""

from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted, validate_data

from specsort_models.auto.ensemble import assemble, plain_scores, thinned
from specsort_models.auto.members import LANDMARKS, Components, Kernel, Member, kernel_member, linear_members
from specsort_models.auto.ridge import Problem
from specsort_models.auto.views import views
from specsort_models.classifiers.base import ScoreClassifier
from specsort_models.errors import DataError, RecipeError
from specsort_models.fitting.branch import Branch
from specsort_models.fitting.temperature import fit_temperature
from specsort_models.runtime.head import Freezing
from specsort_models.runtime.part import Ints
from specsort_models.units import Floats

# Weights are a held-out likelihood raised to this power. Picking the best member would chase noise.
_TEMPERING = 0.05
_RIDGES = np.logspace(0, -8, 17)
_KERNELS = [Kernel(whitening, rate) for whitening in (1e-2, 1e-4) for rate in (0.5, 2.0)]
_KERNEL_MEMBERS = 4
# Enough to rank the kernels of a large set, at a fifth of the cost.
_TRIAL_LANDMARKS = 128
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
        return plain_scores(self.branches_, self.frozen_.head, values).T

    def _learn(self, X: Floats, targets: Floats, groups: Ints) -> Freezing:
        if not isinstance(self.nonlinear, bool):
            raise RecipeError(f"nonlinear must be true or false, not {self.nonlinear!r}.")
        truth = targets.argmax(axis=1)
        if len(rows := thinned(groups, truth)) < len(X):
            X, truth, groups = X[rows], truth[rows], groups[rows]
        problem = Problem(truth, groups)
        if problem.samples < 2:
            raise DataError("Auto needs at least two samples, but the spectra are all replicates of one.")
        found = [linear_members(view, problem.solve, _RIDGES) for view in views(X)]
        linear = [member for members, _ in found for member in members]
        radial = [components for _, components in found if components and self.nonlinear]
        weights = softmax([-_TEMPERING * problem.samples * member.solution.loss for member in linear])
        held_out = np.zeros_like(linear[0].solution.held_out)
        for weight, member in zip(weights, linear, strict=True):
            held_out += weight * member.solution.held_out
        kernels, share = _helpful_kernels(radial, problem, held_out)
        shares = np.full(len(kernels), share / (len(kernels) or 1))
        # Scores of unit spread let one temperature serve the models of all validation folds.
        parts = assemble(linear, weights * (1 - share), kernels, shares)
        scores = plain_scores(*parts, X[:: len(X) // 500 + 1])
        scale = 1 / (scores.std(axis=0).mean() or 1.0)
        self.branches_, head = assemble(linear, weights * (1 - share) * scale, kernels, shares * scale)
        self.preprocessing_ = list(linear[weights.argmax()].branch.steps)
        self.notes_ = [f"auto averages {len(linear)} linear models of different preprocessings and ranges."]
        if kernels:
            self.notes_.append(f"It adds {len(kernels)} kernel models, which did better on held-out samples.")
        return Freezing(head)


def _best_kernels(starts: list[Components], problem: Problem) -> list[Member]:
    order = np.lexsort([problem.groups, problem.truth])

    def member(choice: tuple[Components, Kernel], landmarks: int = LANDMARKS) -> Member:
        return kernel_member(choice[0], problem.solve, choice[1], order, landmarks)

    choices = list(product(starts, _KERNELS))
    if len(order) > LANDMARKS:
        choices.sort(key=lambda choice: member(choice, _TRIAL_LANDMARKS).solution.loss)
        del choices[_KERNEL_MEMBERS:]
    return sorted(map(member, choices), key=lambda each: each.solution.loss)[:_KERNEL_MEMBERS]


def _helpful_kernels(
    starts: list[Components], problem: Problem, linear: Floats
) -> tuple[list[Member], float]:
    """The best kernel members and their share of the vote; none unless they beat the `linear` log odds."""
    if not starts or problem.error(linear) == 0:
        return [], 0.0
    members = _best_kernels(starts, problem)

    def losses(odds: Floats) -> Floats:
        calibrated = odds / fit_temperature(odds, problem.truth, problem.samples)
        return np.asarray(np.bincount(problem.groups, problem.losses(calibrated)), dtype=np.float64)

    radial = np.mean([member.solution.held_out for member in members], axis=0)
    blends = {share: (1 - share) * linear + share * radial for share in _KERNEL_SHARES}
    share = min(blends, key=lambda share: losses(blends[share]).sum())
    gains = losses(linear) - losses(blends[share])
    clear = gains.mean() * np.sqrt(len(gains)) > _EVIDENCE * gains.std(ddof=1)
    return (members, share) if clear and problem.error(blends[share]) < problem.error(linear) else ([], 0.0)
