"""Partial least squares discriminant analysis."""

import numpy as np
from numpy.typing import NDArray

from specsort_models.classifiers.base import ScoreClassifier
from specsort_models.errors import DataError
from specsort_models.fitting.parameters import count
from specsort_models.runtime.head import Freezing
from specsort_models.runtime.heads.linear import Linear
from specsort_models.units import Floats


class PLSDA(ScoreClassifier):
    """PLS2 regression of one-hot classes, with exact singular vectors where NIPALS would iterate.

    Attributes:
        coef_, intercept_: (c, d) and (c,); scores are `X @ coef_.T + intercept_`.
        n_components_: Fewer than asked for where the data's rank ran out.
    """

    def __init__(self, n_components: int = 10) -> None:
        self.n_components = n_components

    def limits(self, n_spectra: int, n_features: int, n_classes: int) -> dict[str, int]:
        return {"n_components": max(min(n_spectra - n_classes, n_features), 1)}

    def _learn(self, X: Floats, targets: Floats, groups: NDArray[np.intp]) -> Freezing:
        rest, unexplained = X - X.mean(axis=0), targets - targets.mean(axis=0)
        exhausted = 1e-12 * np.linalg.norm(rest) * np.linalg.norm(unexplained)
        components = []
        for _ in range(min(count("n_components", self.n_components), *X.shape)):
            directions, strengths, _ = np.linalg.svd(rest.T @ unexplained, full_matrices=False)
            if strengths[0] <= exhausted:
                break
            t = rest @ directions[:, 0]
            p, q = t @ rest / (t @ t), t @ unexplained / (t @ t)
            rest -= np.outer(t, p)
            unexplained -= np.outer(t, q)
            components.append((directions[:, 0], p, q))
        if not components:
            raise DataError("PLS-DA found no direction in which the classes differ.")
        weights, loadings, class_loadings = (np.array(rows) for rows in zip(*components, strict=True))
        self.n_components_ = len(components)
        self.coef_ = np.linalg.solve(loadings @ weights.T, class_loadings).T @ weights
        self.intercept_ = targets.mean(axis=0) - self.coef_ @ X.mean(axis=0)
        return Freezing(Linear(), self.coef_, self.intercept_)
