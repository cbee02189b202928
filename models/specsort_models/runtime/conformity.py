"""The frozen test of fit: how far a spectrum lies from each class, against that class's own samples."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from specsort_models.runtime import kernels
from specsort_models.runtime.measuring import whiten
from specsort_models.runtime.part import Ints, Part, Sizes, require
from specsort_models.units import Floats


@dataclass(frozen=True, eq=False)
class Conformity(Part):
    """A spectrum is averaged into bins between `edges`, and whitened by the spread within the classes.

    If `normalised`, the bins are first divided by the length of their first derivative.
    The first whitened directions span the class `means`. A class distance is
    `coefficients @ (log(whole), span ** 0.25, 1)`, from the squared distances to the class's mean in all
    directions and in those. Held-out samples of the class have a class distance of 0 ± 1. Beyond its
    limit a class gives no label, and beyond `far` from every class a spectrum is unknown.
    `shares` of held-out samples lie beyond the class distances `knots`.

    Without any bins, the class distances are the head's own.
    """

    edges: Annotated[Ints, "edges"]
    normalised: bool
    centre: Annotated[Floats, "bins?"]
    whitening: Annotated[Floats, "directions?", "bins?"]
    means: Annotated[Floats, "classes", "span?"]
    coefficients: Annotated[Floats, "classes", "terms"]
    limits: Annotated[Floats, "classes"]
    far: float
    knots: Annotated[Floats, "knots"]
    shares: Annotated[Floats, "knots"]

    @classmethod
    def without_bins(cls, classes: int) -> Self:
        nothing, zeros = np.zeros((0, 0)), np.zeros((classes, 3))
        bins = np.zeros(1, np.int64), False, np.zeros(0), nothing
        return cls(*bins, zeros[:, :0], zeros, zeros[:, 0], 0.0, np.zeros(1), np.zeros(1))

    def check(self, sizes: Sizes) -> None:
        super().check(sizes)
        ascending = self.edges[0] >= 0 and (self.edges[1:] > self.edges[:-1]).all()
        whole = sizes["edges"] == sizes["bins"] + 1 and self.edges[-1] <= sizes["points"]
        require(ascending and whole, "the bins of the test of fit are not on the axis")
        shaped = sizes["span"] <= sizes["directions"] == max(sizes["bins"] - 1, 0) and sizes["terms"] == 3
        shaped &= sizes["bins"] > 1 or not self.normalised
        require(shaped and (np.diff(self.knots) >= 0).all(), "the test of fit has the wrong shape")

    def whitened(self, y: Floats) -> Floats:
        """(directions, n), of spectra on the points in use."""
        return whiten(
            np.require(y, np.float64, ["C", "W"]), self.edges, self.normalised, self.centre, self.whitening
        )

    def squared_distances(self, y: Floats) -> Floats:
        """(2, classes, n): in all directions and in the means' span."""
        return kernels.squared_class_distances(self.whitened(y), self.means)

    def share_beyond(self, distances: Floats) -> Floats:
        """The conformity: the share of a class's own samples that lie further from it."""
        return np.asarray(np.interp(distances, self.knots, self.shares))

    @cached_property
    def least_shares(self) -> list[float]:
        """The conformity that each class asks for a label."""
        return list(self.share_beyond(self.limits).tolist())
