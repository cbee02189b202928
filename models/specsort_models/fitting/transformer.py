"""What the transformers share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from specsort_models.errors import RecipeError
from specsort_models.units import Floats


class Transformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Rows are spectra. A linear step also has `pull_back(rows)`, which is `rows @ M` where the step
    computes `M x + constant`; that is all that freezing needs of it."""

    def _fitting(self, X: ArrayLike, **checks: Any) -> Floats:
        values: Floats = validate_data(self, X, dtype=np.float64, **checks)
        return values

    def _applying(self, X: ArrayLike, **checks: Any) -> Floats:
        # Training passes plain arrays hundreds of times, and the full checks cost more than a small step.
        shape = None if hasattr(self, "feature_names_in_") else (getattr(self, "n_features_in_", None),)
        if (
            type(X) is np.ndarray
            and X.dtype == float
            and X.shape[1:] == shape
            and len(X)
            and np.isfinite(X).all()
        ):
            return X
        check_is_fitted(self)
        return self._fitting(X, reset=False, **checks)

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
