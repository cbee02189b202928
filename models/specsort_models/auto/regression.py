"""`auto` for a quantity: choosing and weighting ridge regressions."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted, validate_data

from specsort_models.auto.ensemble import assemble, plain_scores, thinned
from specsort_models.auto.members import Kernel, Member, kernel_member, linear_members
from specsort_models.auto.ridge import Decomposition, Solution, held_out_errors, sample_blocks
from specsort_models.auto.views import Plan, views
from specsort_models.errors import RecipeError
from specsort_models.fitting.branch import Branch
from specsort_models.regressors.base import Regressor
from specsort_models.runtime.head import Freezing
from specsort_models.runtime.part import Ints
from specsort_models.units import Floats

# Unlike a class, an amount can lie in the height of one band, so parts of the raw spectrum are tried too.
_PLANS = (
    Plan(snv=False, autoscaled=True, local=True, columns=128),
    Plan(snv=False, window=15, derivative=1, autoscaled=True, local=True, radial=True, columns=128),
    Plan(snv=False, window=15, derivative=2, autoscaled=True, columns=128),
    Plan(snv=True, autoscaled=True, radial=True, columns=128),
    Plan(snv=True, window=15, derivative=1, autoscaled=True, local=True, radial=True, columns=128),
    Plan(snv=True, window=15, derivative=2, autoscaled=True, radial=True, columns=128),
    *(
        Plan(snv, *shape, autoscaled=True, columns=128)
        for snv in (False, True)
        for shape in [(7, 1), (31, 2)]
    ),
)
_RIDGES = np.logspace(1, -10, 23)
_KERNEL = Kernel(whitening=1e-2, rate=0.06)
# The marginal likelihood is steadier than held-out errors, but takes replicates for new samples.
_LIKELIHOOD_SHARE = 0.75
# Weights are a likelihood raised to twice this power, without and with replicates.
_TEMPERING, _TEMPERING_HELD_OUT = 0.15, 0.06
# Kernel members are slower to serve, so they must lower the held-out squared error to this share.
_WORTH_KERNELS = 0.9
_LEAST_WEIGHT = 1e-3


class AutoRegressor(Regressor):
    """A weighted average of ridge regressions over many preprocessings and ranges of the axis.

    With `nonlinear`, Gaussian-kernel members join when they clearly do better on held-out samples.
    """

    def __init__(self, nonlinear: bool = True) -> None:
        self.nonlinear = nonlinear

    def branches(self) -> list[Branch]:
        """The pipelines whose sum is the head's features."""
        return self.branches_

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        spectra = validate_data(self, X, dtype=np.float64, reset=False)
        values: Floats = plain_scores(self.branches_, self.frozen_.head, spectra)[0]
        return values

    def _learn(self, X: Floats, values: Floats, groups: Ints) -> Freezing:
        if not isinstance(self.nonlinear, bool):
            raise RecipeError(f"nonlinear must be true or false, not {self.nonlinear!r}.")
        rows = thinned(groups, np.zeros_like(groups))
        problem, order = Problem(values[rows], groups[rows]), np.argsort(values[rows], kind="stable")
        linear: list[Member] = []
        kernels: list[Member] = []
        for view in views(X[rows], _PLANS):
            members, components = linear_members(view, problem.solve, _RIDGES)
            linear += members
            if self.nonlinear and components:
                kernels.append(kernel_member(components, problem.solve, _KERNEL, order))
        weights = problem.weights(linear + kernels)
        if problem.error(linear + kernels) > _WORTH_KERNELS * problem.error(linear):
            kernels, weights = [], problem.weights(linear)
        used = np.flatnonzero(weights > _LEAST_WEIGHT)
        weights /= weights[used].sum()
        plain, radial = used[used < len(linear)], used[used >= len(linear)]
        # The first feature is the linear members' sum, so it needs a branch even at no weight.
        plain = plain if len(plain) else np.array([0])
        self.branches_, head = assemble(
            [linear[i] for i in plain],
            weights[plain] * np.isin(plain, used),
            [kernels[i - len(linear)] for i in radial],
            weights[radial],
        )
        added = ", and adds kernel models, which did better on held-out samples" * bool(len(radial))
        self.notes_ = [
            f"auto weighs {len(linear)} linear models of different preprocessings and ranges{added}."
        ]
        return Freezing(head)


class Problem:
    """The reference values and samples of the training spectra, which all members share."""

    def __init__(self, values: Floats, groups: Ints) -> None:
        self.values, self.blocks = values, sample_blocks(groups)
        replicates = np.bincount(groups)
        self.samples, self.replicated = np.count_nonzero(replicates), replicates.max() > 1
        self.balance = 1 / (self.samples * replicates[groups])

    def solve(self, parts: Decomposition, ridges: Floats) -> Solution:
        """The loss is the logarithm of a mean squared error."""
        shrinkage, mean = parts.shrinkage(ridges), self.values.mean()
        centred = self.values - mean
        full, total = parts.basis.T @ centred, centred @ centred
        residuals = centred - (shrinkage * full) @ parts.basis.T
        errors = held_out_errors(parts.basis, shrinkage, residuals[:, None], self.blocks)[:, 0]
        floor = 1e-20 * total + 1e-300
        losses = np.log(errors**2 @ self.balance + floor)
        if not self.replicated:
            misfit = np.log(np.maximum(total - shrinkage @ full**2, floor) / (len(centred) - 1))
            complexity = -np.log1p(-shrinkage).sum(axis=1) / (len(centred) - 1)
            losses += _LIKELIHOOD_SHARE * (misfit + complexity - losses)
        best = int(losses.argmin())
        weights, offset = parts.rows((shrinkage[best] * full)[None])
        return Solution(weights, offset + mean, self.values - errors[best], float(losses[best]))

    def weights(self, members: list[Member]) -> Floats:
        power = self.samples * (_TEMPERING_HELD_OUT if self.replicated else _TEMPERING)
        return np.asarray(softmax([-power * member.solution.loss for member in members]))

    def error(self, members: list[Member]) -> float:
        """The mean squared held-out error of the members' weighted average."""
        held_out = self.weights(members) @ np.array([member.solution.held_out for member in members])
        return float((held_out - self.values) ** 2 @ self.balance)
