"""The frozen gate: whether a spectrum resembles the training spectra, whatever the classifier says."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from specsort_models.runtime import kernels
from specsort_models.runtime.measuring import measure, stencil
from specsort_models.runtime.part import Part, Sizes, require
from specsort_models.units import Floats


@dataclass(frozen=True, eq=False)
class Gate(Part):
    """The gate's own MSC and PCA, and its limits.

    A spectrum's scale is `slope @ spectrum + fixed_scale`: its MSC slope, or 1 for data that MSC does
    not suit. Its scale and its mean must lie in the two ranges. The loadings are rotated so that the
    within-class covariance of the scores is diagonal; `precision` is its inverse. The score
    `q_weight Q + m_weight M` is 1 at the threshold.
    """

    slope: Annotated[Floats, "points"]
    fixed_scale: float
    centre: Annotated[Floats, "points"]
    loadings: Annotated[Floats, "components", "points"]
    precision: Annotated[Floats, "components"]
    means: Annotated[Floats, "classes", "components"]
    scale_range: Annotated[Floats, "ends"]
    mean_range: Annotated[Floats, "ends"]
    q_weight: float = 1.0
    m_weight: float = 1.0

    def check(self, sizes: Sizes) -> None:
        super().check(sizes)
        require(sizes["ends"] == 2, "a range needs two ends")

    @cached_property
    def limits(self) -> Floats:
        return np.array(
            [self.q_weight, self.m_weight, *self.scale_range, *self.mean_range], self.centre.dtype
        )

    def distances(self, y: Floats) -> Floats:
        """Q and M, as (2, n), of spectra on the gate's points."""
        return kernels.gate_distances(*self._measure(y), self.precision, self.means)

    def scores(self, y: Floats) -> Floats:
        """Above 1 for a rejected spectrum; infinite where a check other than Q and M rejects it."""
        scores, codes = kernels.screen(*self._measure(y), self.precision, self.means, self.limits)
        return np.where((codes == 0) | (scores > 1), scores, np.inf)

    def corrected(self, y: Floats) -> Floats:
        """The spectra as the gate compares them: without their mean, and divided by their scale."""
        corrected: Floats = y - y.mean(axis=1, keepdims=True)
        corrected /= self.scales(y)[:, None]
        return corrected

    def scales(self, y: Floats) -> Floats:
        """The strength of each spectrum, where the training mean has 1."""
        return y @ self.slope + self.fixed_scale

    def _measure(self, y: Floats) -> tuple[Floats, Floats]:
        require(y.shape[1] == len(self.centre), "the gate has another number of points")
        y = np.require(y, np.float64, ["C", "W"])
        return measure(y, stencil(self.slope, self.centre, self.loadings), self.fixed_scale)
