"""Removing a polynomial baseline."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from specsort_models.fitting import parameters
from specsort_models.fitting.transformer import Transformer
from specsort_models.units import Floats


class Detrend(Transformer):
    """Subtract each spectrum's least-squares polynomial in `x_axis` (or in the column number)."""

    def __init__(self, degree: int = 2, x_axis: ArrayLike | None = None) -> None:
        self.degree = degree
        self.x_axis = x_axis

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        parameters.count("degree", self.degree, 0)
        self._fitting(X, ensure_min_features=2)
        axis = self._axis(self.x_axis)
        scaled = 2 * (axis - axis.min()) / np.ptp(axis) - 1
        self.basis_ = np.linalg.qr(np.polynomial.legendre.legvander(scaled, min(self.degree, len(axis)))).Q
        return self

    def transform(self, X: ArrayLike) -> Floats:
        # The step is a symmetric matrix, so it is its own pull-back.
        return self.pull_back(self._applying(X))

    def pull_back(self, rows: Floats) -> Floats:
        trend: Floats = (rows @ self.basis_) @ self.basis_.T
        return np.subtract(rows, trend, out=trend)
