"""What the band selectors share."""

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted


class BandSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps the columns in `bands_`, listed as they were chosen. Output is in axis order."""

    bands_: NDArray[np.intp]

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.bands_)
