"""All linear steps of a pipeline, folded into rows that apply to the raw spectrum."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from specsort_models.runtime.kernels import MOMENTS
from specsort_models.runtime.part import Ints, Part, Sizes, require, within
from specsort_models.units import Floats


@dataclass(frozen=True, eq=False)
class Projection(Part):
    """`features[targets[r]] += rows[r] @ spectrum / scale[divisors[r]]`, starting from `offset`.

    The scales are the moments of `kernels`, then the spread after each filter, then the product with
    each of `slopes`. Filters are square Savitzky-Golay windows, padded to the widest.
    """

    rows: Annotated[Floats, "rows", "points"]
    divisors: Annotated[Ints, "rows"]
    targets: Annotated[Ints, "rows"]
    offset: Annotated[Floats, "features"]
    slopes: Annotated[Floats, "slopes?", "points"]
    filters: Annotated[Floats, "filters?", "width?", "width?"]
    widths: Annotated[Ints, "filters?"]

    def check(self, sizes: Sizes) -> None:
        super().check(sizes)
        require(within(self.targets, sizes["features"]), "a row adds to a feature that does not exist")
        scales = MOMENTS + sizes["filters"] + sizes["slopes"]
        require(within(self.divisors, scales), "a row has a divisor that does not exist")
        fits = within(self.widths, min(sizes["width"], sizes["points"]) + 1)
        require(fits and (self.widths % 2 == 1).all(), "a filter has an impossible width")

    @cached_property
    def windows(self) -> list[Floats]:
        return [np.ascontiguousarray(f[:w, :w]) for f, w in zip(self.filters, self.widths, strict=True)]
