"""Partial least squares discriminant analysis."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from specsort_models.classifiers.base import ScoreClassifier
from specsort_models.errors import DataError
from specsort_models.fitting.parameters import count
from specsort_models.fitting.pls import pls
from specsort_models.runtime.head import Freezing
from specsort_models.runtime.heads.linear import Linear
from specsort_models.units import Floats


class PLSDA(TransformerMixin, ScoreClassifier):  # type: ignore[misc]
    """PLS2 regression of one-hot classes.

    Attributes:
        coef_, intercept_: (c, d) and (c,); scores are `X @ coef_.T + intercept_`.
        n_components_: Fewer than asked for where the data's rank ran out.
        x_scores_: (n, k) of the training spectra; `transform` gives those of others.
        x_weights_, x_loadings_, y_loadings_: (d, k), (d, k) and (c, k), as in scikit-learn's PLS.
        vip_: (d,) variable importance in projection (Wold 1993). Its squares have a mean of 1.
    """

    def __init__(self, n_components: int = 10) -> None:
        self.n_components = n_components

    def limits(self, n_spectra: int, n_features: int, n_classes: int) -> dict[str, int]:
        return {"n_components": max(min(n_spectra - n_classes, n_features), 1)}

    def transform(self, X: ArrayLike) -> Floats:
        """(n, k) scores."""
        check_is_fitted(self)
        scores: Floats = (
            validate_data(self, X, dtype=np.float64, reset=False) - self.mean_
        ) @ self.x_rotations_
        return scores

    def _learn(self, X: Floats, targets: Floats, groups: NDArray[np.intp]) -> Freezing:
        weights, loadings, class_loadings, scores, rotations = pls(
            X, targets, count("n_components", self.n_components)
        )
        if not len(weights):
            raise DataError("PLS-DA found no direction in which the classes differ.")
        self.n_components_ = len(weights)
        self.x_scores_, self.x_weights_, self.x_loadings_ = scores.T, weights.T, loadings.T
        self.y_loadings_, self.mean_ = class_loadings.T, X.mean(axis=0)
        self.x_rotations_ = rotations.T
        explained = (scores**2).sum(axis=1) * (class_loadings**2).sum(axis=1)
        self.vip_ = np.sqrt(X.shape[1] * explained @ weights**2 / explained.sum())
        self.coef_ = (self.x_rotations_ @ class_loadings).T
        self.intercept_ = targets.mean(axis=0) - self.coef_ @ self.mean_
        return Freezing(Linear(), self.coef_, self.intercept_)
