"""Standard normal variate."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from specsort_models.errors import DataError
from specsort_models.runtime.kernels import FLAT
from specsort_models.transformer import Transformer
from specsort_models.units import Floats


class SNV(Transformer):
    """Centre each spectrum and divide it by its standard deviation (divisor p - 1). A flat one is refused.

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
        if (flat := np.flatnonzero(spread <= FLAT * np.abs(level))).size:
            raise DataError(f"Spectrum {flat[0] + 1} is a flat line, which SNV cannot scale.")
        centred /= spread[:, None]
        return centred
