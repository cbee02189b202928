"""What the transformers share."""

from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from specsort_models.errors import RecipeError
from specsort_models.units import Floats


def _is_plain(X: object, estimator: BaseEstimator) -> TypeGuard[Floats]:
    """Training passes such arrays hundreds of times, and the full checks cost more than a small step."""
    return (
        type(X) is np.ndarray
        and X.dtype == float
        and X.ndim == 2
        and len(X) > 0
        and X.shape[1] > 1
        and not hasattr(estimator, "feature_names_in_")
        and bool(np.isfinite(X).all())
    )


def with_classes(
    estimator: BaseEstimator, X: ArrayLike, y: ArrayLike, **checks: Any
) -> tuple[Floats, NDArray[Any]]:
    """The checked values and labels that an estimator is fitted to."""
    if _is_plain(X, estimator) and type(y) is np.ndarray and y.dtype.kind == "i" and y.shape == (len(X),):
        estimator.n_features_in_ = X.shape[1]
        return X, y
    values, labels = validate_data(estimator, X, y, dtype=np.float64, **checks)
    if isinstance(estimator, ClassifierMixin):
        check_classification_targets(labels)
    return values, labels


class Transformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Rows are spectra. A linear step also has `pull_back(rows)`, which is `rows @ M` where the step
    computes `M x + constant`; that is all that freezing needs of it."""

    def _fitting(self, X: ArrayLike, **checks: Any) -> Floats:
        if _is_plain(X, self) and len(X) > 1:
            self.n_features_in_: int = X.shape[1]
            return X
        values: Floats = validate_data(self, X, dtype=np.float64, **checks)
        return values

    def _applying(self, X: ArrayLike, **checks: Any) -> Floats:
        if _is_plain(X, self) and X.shape[1] == getattr(self, "n_features_in_", None):
            return X
        check_is_fitted(self)
        values: Floats = validate_data(self, X, dtype=np.float64, reset=False, **checks)
        return values

    def _axis(self, x_axis: ArrayLike | None) -> Floats:
        """The given axis, or else the column numbers."""
        axis = np.asarray(range(self.n_features_in_) if x_axis is None else x_axis, dtype=np.float64)
        if axis.shape != (self.n_features_in_,):
            raise RecipeError(f"x_axis has {axis.size} points but the spectra have {self.n_features_in_}.")
        return axis


class Projector(Transformer):
    """Centres on `mean_` and projects on the rows of `components_`."""

    mean_: Floats
    components_: Floats

    def transform(self, X: ArrayLike) -> Floats:
        scores: Floats = (self._applying(X) - self.mean_) @ self.components_.T
        return scores

    def pull_back(self, rows: Floats) -> Floats:
        return rows @ self.components_
