"""What a model reports. Its outputs share the gate and the projection, and each reads its own features."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self

from numpy.typing import DTypeLike

from specsort_models.runtime.conformity import Conformity
from specsort_models.runtime.head import Head
from specsort_models.runtime.part import Part, Sizes, require
from specsort_models.units import Floats


@dataclass(frozen=True, eq=False)
class Decision(Part):
    """What divides the gap between each two classes' scores, and the least confidence for a label."""

    temperatures: Annotated[Floats, "classes", "classes"]
    min_confidence: float

    def check(self, sizes: Sizes) -> None:
        super().check(sizes)
        require((self.temperatures > 0).all(), "a temperature is not positive")


@dataclass(frozen=True, eq=False)
class ClassOutput:
    """The nearest class, with its confidence and its fit. Version 1 of the model file had no test of fit.

    A model of quantities alone has one unnamed class without a test of fit, which every spectrum wins.
    """

    head: Head
    decision: Decision
    conformity: Conformity | None = None

    def astype(self, dtype: DTypeLike) -> Self:
        conformity = self.conformity and self.conformity.astype(dtype)
        return type(self)(self.head.astype(dtype), self.decision.astype(dtype), conformity)


@dataclass(frozen=True, eq=False)
class Interval(Part):
    """The 95% interval reaches `margins` to each side at the two ends of `trained`, and in between by a line.

    `repeatability` is the standard deviation of one sample's replicates; 0 if training had none.
    """

    trained: Annotated[Floats, "ends"]
    margins: Annotated[Floats, "ends"]
    repeatability: float

    def check(self, sizes: Sizes) -> None:
        super().check(sizes)
        sound = sizes["ends"] == 2 and self.trained[0] < self.trained[1] and (self.margins > 0).all()
        require(sound and self.repeatability >= 0, "a quantity's interval is impossible")

    @cached_property
    def _line(self) -> tuple[float, float, float, float]:
        (low, high), (first, last) = self.trained.tolist(), self.margins.tolist()
        return low, high, first, (last - first) / (high - low)

    def around(self, values: Any) -> tuple[Any, Any, Any]:
        """The interval's ends, and whether the value is in the trained range, of a number or an array."""
        low, high, first, slope = self._line
        # Past the end with the narrower margin, the line would fall to nothing.
        margin = first + slope * (values - low)
        least = min(first, first + slope * (high - low))
        margin += (least - margin) * (margin < least)
        return values - margin, values + margin, (values >= low) & (values <= high)


@dataclass(frozen=True, eq=False)
class QuantityOutput:
    """The head turns that many features into one score, which is the value."""

    name: str
    unit: str | None
    features: int
    head: Head
    interval: Interval

    def astype(self, dtype: DTypeLike) -> Self:
        return replace(self, head=self.head.astype(dtype))
