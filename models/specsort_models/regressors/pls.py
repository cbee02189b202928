"""Partial least squares regression of one quantity."""

import numpy as np

from specsort_models.fitting.parameters import count
from specsort_models.fitting.pls import pls
from specsort_models.regressors.base import Regressor
from specsort_models.runtime.head import Freezing
from specsort_models.runtime.heads.linear import Linear
from specsort_models.runtime.part import Ints
from specsort_models.units import Floats

_MOST_COMPONENTS, _FOLDS = 20, 10
# The fewest components whose squared error is within this factor of the least.
_AS_GOOD = 1.05


class PLS(Regressor):
    """PLS1 on centred, unscaled values: scikit-learn's `PLSRegression(scale=False)`.

    Without `n_components`, up to 20 are chosen by cross-validation, with replicates kept together.

    Attributes:
        coef_, intercept_: (d,) and a number; the quantity is `X @ coef_ + intercept_`.
        n_components_: the number in use.
    """

    def __init__(self, n_components: int | None = None) -> None:
        self.n_components = n_components

    def limits(self, n_spectra: int, n_features: int, n_classes: int) -> dict[str, int]:
        return {"n_components": max(min(n_spectra - 1, n_features), 1)}

    def _learn(self, X: Floats, values: Floats, groups: Ints) -> Freezing:
        asked = self.n_components
        wanted = _best_count(X, values, groups) if asked is None else count("n_components", asked)
        _, _, loadings, _, rotations = pls(X, values[:, None], wanted)
        self.n_components_, self.coef_ = len(rotations), loadings[:, 0] @ rotations
        self.intercept_ = values.mean() - self.coef_ @ X.mean(axis=0)
        self.notes_ = [f"PLS uses {self.n_components_} component{'s' * (self.n_components_ != 1)}."]
        return Freezing(Linear(), self.coef_[None], np.array([self.intercept_]))


def _best_count(X: Floats, values: Floats, groups: Ints) -> int:
    squares, folds = np.zeros(_MOST_COMPONENTS), groups % _FOLDS
    for fold in np.unique(folds):
        test = folds == fold
        _, _, loadings, _, rotations = pls(X[~test], values[~test, None], _MOST_COMPONENTS)
        terms = np.zeros((test.sum(), _MOST_COMPONENTS))
        terms[:, : len(rotations)] = (X[test] - X[~test].mean(axis=0)) @ rotations.T * loadings[:, 0]
        squares += ((values[~test].mean() + terms.cumsum(axis=1) - values[test, None]) ** 2).sum(axis=0)
    return int(np.argmax(squares <= _AS_GOOD * squares.min())) + 1
