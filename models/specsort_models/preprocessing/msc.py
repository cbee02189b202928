"""Multiplicative scatter correction."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from specsort_models.fitting.transformer import Transformer
from specsort_models.runtime.kernels import LEAST_SCALE
from specsort_models.units import Floats


def slope_row(reference: Floats) -> Floats:
    """The row whose product with a spectrum is its regression slope on `reference`; zero for a flat one."""
    centred: Floats = reference - reference.mean()
    # Centring twice leaves no rounding error for a spectrum's offset to multiply.
    centred -= centred.mean()
    return centred / (centred @ centred or 1.0)


class MSC(Transformer):
    """Regress each spectrum on the training mean and undo the offset and slope.

    A spectrum whose slope is not positive becomes flat, as scikit-learn requires an answer; training and
    serving refuse it first. Geladi, MacDougall and Martens (1985), Applied Spectroscopy 39, 491.
    """

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        self.reference_ = self._fitting(X, ensure_min_features=2).mean(axis=0)
        self.slope_ = slope_row(self.reference_)
        return self

    def suits(self, X: ArrayLike) -> bool:
        """Whether every spectrum has a positive slope. Those of a mean-centred table do not."""
        return bool((self._applying(X) @ self.slope_ > LEAST_SCALE).all())

    def transform(self, X: ArrayLike) -> Floats:
        values = self._applying(X)
        scale = values @ self.slope_
        corrected: Floats = values - values.mean(axis=1, keepdims=True)
        corrected /= np.where(scale > LEAST_SCALE, scale, np.inf)[:, None]
        corrected += self.reference_.mean()
        return corrected
