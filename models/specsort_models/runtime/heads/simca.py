"""The frozen form of DD-SIMCA: a PCA of each class."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from specsort_models.runtime.head import Head, HeadScores
from specsort_models.runtime.part import Sizes, require
from specsort_models.units import Floats


@dataclass(frozen=True, eq=False)
class Simca(Head):
    """The full distance is `weights @ scores ** 2 + residual_weight * residual ** 2`: a chi-square."""

    centres: Annotated[Floats, "classes", "features"]
    loadings: Annotated[Floats, "classes", "components", "features"]
    weights: Annotated[Floats, "classes", "components"]
    residual_weights: Annotated[Floats, "classes"]
    freedom: Annotated[Floats, "classes"]
    critical: Annotated[Floats, "classes"]

    def check(self, sizes: Sizes) -> None:
        super().check(sizes)
        require((self.freedom > 0).all(), "a class has no degrees of freedom")

    def full_distances(self, features: Floats) -> Floats:
        """(classes, n)."""
        distances = np.empty((len(self.centres), features.shape[1]), features.dtype)
        with np.errstate(all="ignore"):  # a bad scan holds NaN or infinity
            for c, (centre, loadings) in enumerate(zip(self.centres, self.loadings, strict=True)):
                residual = features - centre[:, None]
                scores = loadings @ residual
                residual -= loadings.T @ scores
                squares = np.einsum("fn,fn->n", residual, residual)
                distances[c] = self.weights[c] @ scores**2 + self.residual_weights[c] * squares
        return distances

    def apply(self, features: Floats) -> HeadScores:
        distances = self._normal_scores(self.full_distances(features))
        return HeadScores(-distances, class_distance=distances)

    def class_limits(self) -> Floats:
        return self._normal_scores(self.critical[:, None])[:, 0]

    def _normal_scores(self, full: Floats) -> Floats:
        """By Wilson and Hilferty's cube root."""
        freedom = self.freedom[:, None]
        return np.asarray((np.cbrt(full / freedom) - 1 + 2 / (9 * freedom)) / np.sqrt(2 / (9 * freedom)))
