"""Standard normal variate."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from specsort_models.fitting.transformer import Transformer
from specsort_models.runtime.kernels import FLAT
from specsort_models.units import Floats


class SNV(Transformer):
    """Centre each spectrum and divide it by its standard deviation (divisor p - 1).

    A flat one becomes zeros, as scikit-learn requires an answer; training and serving refuse it first.
    Barnes, Dhanoa and Lister (1989), Applied Spectroscopy 43, 772.
    """

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        self._fitting(X, ensure_min_features=2)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        values = self._applying(X)
        level = values.mean(axis=1)
        centred: Floats = values - level[:, None]
        spread = np.sqrt(np.vecdot(centred, centred) / (values.shape[1] - 1))
        centred /= np.where(spread > FLAT * np.abs(level), spread, np.inf)[:, None]
        return centred
