"""Distances in units of the training spectra's own variation, which the gate remembers."""

import numpy as np

from specsort_models.runtime.gate import Gate
from specsort_models.units import Floats

# A usual spectrum's Q, as a share of the threshold.
_USUAL_RESIDUAL = 0.3


class TrainingSpace:
    """The gate's components, each with its variance, and equal noise in every other direction."""

    def __init__(self, gate: Gate) -> None:
        points = len(gate.centre)
        self.loadings, self.variances = gate.loadings, 1 / gate.precision + gate.means.var(axis=0)
        self._basis = np.linalg.qr(np.column_stack([np.ones(points), gate.centre, gate.loadings.T])).Q
        self._noise = _USUAL_RESIDUAL / gate.q_weight / points

    def outside(self, y: Floats) -> Floats:
        """The part that neither offset, scale nor the components account for."""
        return np.asarray(y - (y @ self._basis) @ self._basis.T)

    def weigh(self, y: Floats) -> Floats:
        """Times the inverse covariance: `weigh(a) @ b` is the inner product of this space."""
        return np.asarray(
            self.outside(y) / self._noise + (y @ self.loadings.T / self.variances) @ self.loadings
        )

    def squares(self, y: Floats) -> Floats:
        return np.asarray(np.maximum((self.weigh(y) * y).sum(axis=-1), 0))
