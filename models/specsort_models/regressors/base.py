"""What the methods for quantities share. They predict through their frozen form, so the two cannot differ."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from specsort_models.errors import DataError
from specsort_models.fitting.replicates import sample_indices
from specsort_models.runtime.head import Freezing
from specsort_models.runtime.part import Ints
from specsort_models.units import Floats


class Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Its frozen head gives one score, which is the quantity."""

    def _learn(self, X: Floats, values: Floats, groups: Ints) -> Freezing:
        """Fit to X (n, d) and reference values (n,)."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Rows of X (n, d) that share a value in `groups` are replicates, which any tuning keeps together."""
        points, values = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        samples = sample_indices(groups, len(points))
        if not samples.any():
            raise DataError(f"{type(self).__name__} needs several samples, but there is only 1 sample.")
        self.frozen_ = self._learn(points, values.astype(np.float64), samples)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        head, weights, offset = self.frozen_
        assert weights is not None
        features = validate_data(self, X, dtype=np.float64, reset=False) @ weights.T + offset
        values: Floats = head.apply(features.T.copy()).scores[0]
        return values

    def freeze(self) -> Freezing:
        return self.frozen_
