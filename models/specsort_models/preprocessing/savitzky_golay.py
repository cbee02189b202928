"""Savitzky-Golay smoothing and derivatives."""

from functools import lru_cache
from typing import Self

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import ArrayLike

from specsort_models.errors import RecipeError
from specsort_models.fitting import parameters
from specsort_models.fitting.transformer import Transformer
from specsort_models.runtime.measuring import slide
from specsort_models.units import Floats


class SavitzkyGolay(Transformer):
    """Fit a polynomial of `degree` to each `window` of points and take its value or `derivative`, per point.

    The ends take the polynomial of the first or last full window. Savitzky and Golay (1964), Analytical
    Chemistry 36, 1627.
    """

    def __init__(self, window: int = 11, degree: int = 2, derivative: int = 0) -> None:
        self.window = window
        self.degree = degree
        self.derivative = derivative

    def limits(self, n_spectra: int, n_features: int, n_classes: int) -> dict[str, int]:
        # A window over more than a quarter of a short spectrum would smooth its bands away.
        return {"window": max(n_features // 4, self.degree + 1) | 1}

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        parameters.count("derivative", self.derivative, 0)
        parameters.count("degree", self.degree, self.derivative)
        parameters.count("window", self.window, self.degree + 1)
        points = self._fitting(X).shape[1]
        if self.window % 2 == 0 or self.window > points:
            raise RecipeError(f"window must be odd and at most n_features = {points}, not {self.window}.")
        self.weights_ = _weights(self.window, self.degree, self.derivative).copy()
        return self

    def transform(self, X: ArrayLike) -> Floats:
        values = np.require(self._applying(X), requirements=["C", "W"])
        # NumPy asks for large pages, which Numba does not; small ones take longer to fault in than to fill.
        return slide(values, np.require(self.weights_, requirements="W"), np.empty(values.shape))

    def pull_back(self, rows: Floats) -> Floats:
        width, half = self.window, self.window // 2
        inner = rows[:, half : rows.shape[1] - half]
        pulled = np.array([np.convolve(row, self.weights_[half]) for row in inner])
        pulled[:, :width] += rows[:, :half] @ self.weights_[:half]
        pulled[:, -width:] += rows[:, rows.shape[1] - half :] @ self.weights_[half + 1 :]
        return pulled


@lru_cache(maxsize=64)
def _weights(window: int, degree: int, derivative: int) -> Floats:
    """Row i gives the fitted polynomial's derivative at the window's i-th point."""
    half = max(window // 2, 1)
    positions = (np.arange(window) - window // 2) / half
    coefficients = np.linalg.pinv(polynomial.polyvander(positions, degree))
    derived = polynomial.polyder(coefficients, derivative, scl=1 / half)
    return np.asarray(polynomial.polyvander(positions, degree - derivative) @ derived, dtype=np.float64)
