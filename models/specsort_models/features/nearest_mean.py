"""The nearest class mean."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from specsort_models.fitting.algebra import class_means
from specsort_models.fitting.transformer import with_classes
from specsort_models.runtime.head import Freezing
from specsort_models.runtime.heads.linear import Linear


class NearestMean(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Name the class whose mean is closest. After LDA this is the linear discriminant rule, priors equal."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, labels = with_classes(self, X, y)
        self.classes_, classes = np.unique(labels, return_inverse=True)
        means = class_means(values, classes)
        # Minus half the squared distance to each mean, less the part that all classes share.
        centre = means.mean(axis=0)
        self.coef_ = means - centre
        self.intercept_ = -0.5 * np.vecdot(self.coef_, means + centre)
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self)
        values = validate_data(self, X, dtype=np.float64, reset=False)
        labels: NDArray[Any] = self.classes_[(values @ self.coef_.T + self.intercept_).argmax(axis=1)]
        return labels

    def freeze(self) -> Freezing:
        return Freezing(Linear(), self.coef_, self.intercept_)
