"""What the supervised classifiers share. They predict through their frozen form, so the two cannot differ."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from specsort_models.errors import DataError
from specsort_models.fitting.replicates import sample_indices
from specsort_models.runtime.head import Freezing, Head
from specsort_models.units import Floats


class ScoreClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier whose largest score wins. Scores are not probabilities; training calibrates them."""

    def _learn(self, X: Floats, targets: Floats, groups: NDArray[np.intp]) -> Freezing:
        """Fit to X (n, d) and one-hot targets (n, c)."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Rows of X (n, d) that share a value in `groups` are replicates, which any tuning keeps together."""
        points, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, truth = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise DataError(f"{type(self).__name__} needs two classes or more, but there is only one class.")
        targets = np.eye(len(self.classes_))[truth]
        self.frozen_ = self._learn(points, targets, sample_indices(groups, len(points)))
        return self

    def class_scores(self, X: ArrayLike) -> Floats:
        """(n, c) scores, with columns as in `classes_`."""
        check_is_fitted(self)
        assert self.frozen_.weights is not None
        features = validate_data(self, X, dtype=np.float64, reset=False) @ self.frozen_.weights.T
        return self.frozen_.head.apply((features + self.frozen_.offset).T.copy()).scores.T

    def decision_function(self, X: ArrayLike) -> Floats:
        """The class scores; for two classes, (n,) the second less the first."""
        scores = self.class_scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self.class_scores(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[best]
        return labels

    def freeze(self) -> Freezing:
        return self.frozen_


class Standardised:
    """Training points at zero mean and unit deviation, as columns (d, n)."""

    def __init__(self, X: Floats, enabled: bool = True) -> None:
        self._scaler = StandardScaler().fit(X)
        self._scale = self._scaler.scale_ if enabled else np.ones(X.shape[1])
        self.columns: Floats = ((X - self._scaler.mean_) / self._scale).T.copy()

    def before(self, head: Head) -> Freezing:
        return Freezing(head, np.diag(1 / self._scale), -self._scaler.mean_ / self._scale)
