"""Least-squares support vector machine (Suykens and Vandewalle), one class against the rest."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from specsort_models.classifiers.base import ScoreClassifier, Standardised
from specsort_models.classifiers.search import bacterial_colony, two_step_grid
from specsort_models.errors import DataError, LimitError, RecipeError
from specsort_models.fitting.parameters import number
from specsort_models.fitting.replicates import evenly
from specsort_models.runtime.head import Freezing
from specsort_models.runtime.heads.hidden import Hidden, activations
from specsort_models.units import Floats

MAX_ROWS = 6000
# Tuning solves hundreds of systems. What it finds, a noise level and a width, holds for more spectra too.
_ROWS_FOR_TUNING = 500
# log10 gamma, and log10 of sigma2 for each feature.
_LOWEST, _HIGHEST = np.array([-2.0, -2.0]), np.array([6.0, 4.0])


class LSSVM(ScoreClassifier):
    """LS-SVM with the kernel `exp(-|x - z|^2 / sigma2)`.

    Args:
        gamma, sigma2: Regularisation and kernel width. One that is None is tuned, by the mean squared
            residual when each sample is left out in turn with all its replicates. Tuning uses up to 500 rows.
        search: "grid" (two steps) or "bcc" (bacterial colony chemotaxis).
        standardise: Whether features are scaled to unit deviation first.
        random_state: Seeds "bcc".

    Attributes:
        gamma_, sigma2_: The values used.
        dual_coef_, intercept_: alpha (n, c) and b (c,).
        held_out_scores_, cost_: (n, c) leave-one-sample-out scores, and their mean squared residual.
    """

    def __init__(
        self,
        gamma: float | None = None,
        sigma2: float | None = None,
        *,
        search: Literal["grid", "bcc"] = "grid",
        standardise: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.gamma = gamma
        self.sigma2 = sigma2
        self.search = search
        self.standardise = standardise
        self.random_state = random_state

    def _learn(self, X: Floats, targets: Floats, groups: NDArray[np.intp]) -> Freezing:
        if len(X) > MAX_ROWS:
            raise LimitError(
                f"LS-SVM takes at most {MAX_ROWS:,} spectra, but there are {len(X):,}; try EELM."
            )
        if groups.max() == 0:
            raise DataError("LS-SVM needs two samples or more, to leave one out.")
        inputs = Standardised(X, self.standardise)
        system = _System(inputs.columns, 2 * targets - 1, groups)
        rows = np.sort(evenly(np.lexsort([groups, targets.argmax(axis=1)]), _ROWS_FOR_TUNING))
        part = _System(inputs.columns.take(rows, axis=1), system.targets[rows], groups[rows])
        self.gamma_, self.sigma2_ = self._tune(part, X.shape[1])
        self.dual_coef_, self.intercept_, residuals = system.solve(self.gamma_, self.sigma2_)
        self.held_out_scores_, self.cost_ = system.targets - residuals, float(np.mean(residuals**2))
        rates = np.full(len(X), -1 / self.sigma2_)
        return inputs.before(Hidden(True, system.rows, rates, self.dual_coef_.T.copy(), self.intercept_))

    def _tune(self, system: "_System", features: int) -> tuple[float, float]:
        if self.search not in ("grid", "bcc"):
            raise RecipeError(f'search must be "grid" or "bcc", not {self.search!r}.')
        units, lowest, highest = np.array([1.0, features]), _LOWEST.copy(), _HIGHEST.copy()
        for index, (name, value, most) in enumerate(
            (("gamma", self.gamma, 1e9), ("sigma2", self.sigma2, 1e30))
        ):
            if value is not None:
                units[index], lowest[index], highest[index] = number(name, value, 1e-30, most), 0, 0

        def cost(logs: Floats) -> float:
            return float(np.mean(system.solve(*units * 10**logs)[2] ** 2))

        if (lowest == highest).all():
            best = lowest
        elif self.search == "grid":
            best = two_step_grid(cost, lowest, highest)
        else:
            best = bacterial_colony(cost, lowest, highest, np.random.default_rng(self.random_state))
        gamma, sigma2 = units * 10**best
        return float(gamma), float(sigma2)


class _System:
    """The LS-SVM equations of one training set."""

    def __init__(self, columns: Floats, targets: Floats, groups: NDArray[np.intp]) -> None:
        self.columns, self.rows, self.targets = columns, columns.T.copy(), targets
        order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)[np.sort(groups)]
        # Samples with as many replicates as each other are solved in one call.
        self.samples = [order[sizes == size].reshape(-1, size) for size in np.unique(sizes)]
        self.right_sides = np.column_stack([targets, np.ones(len(targets))])

    def solve(self, gamma: float, sigma2: float) -> tuple[Floats, Floats, Floats]:
        """alpha, b, and the exact residuals of each sample when it is left out."""
        n = len(self.rows)
        matrix = activations(self.columns, True, self.rows, np.full(n, -1 / sigma2))
        matrix.flat[:: n + 1] += 1 / gamma
        factor, failed = lapack.dpotrf(matrix.T, overwrite_a=True, clean=False)
        if failed:
            raise DataError(f"LS-SVM's equations are singular at gamma = {gamma:g}; lower it.")
        solved = lapack.dpotrs(factor, self.right_sides)[0]
        ones = solved[:, -1]
        bias = ones @ self.targets / ones.sum()
        alpha = solved[:, :-1] - np.outer(ones, bias)
        upper = lapack.dpotri(factor, overwrite_c=True)[0]
        residuals = np.empty_like(alpha)
        for rows in self.samples:
            left, right = rows[:, :, None], rows[:, None, :]
            # Bordering the matrix with the bias takes a term of rank one from its inverse.
            blocks = (
                upper[np.minimum(left, right), np.maximum(left, right)]
                - ones[left] * ones[right] / ones.sum()
            )
            residuals[rows] = np.linalg.solve(blocks, alpha[rows])
        return alpha, bias, residuals
