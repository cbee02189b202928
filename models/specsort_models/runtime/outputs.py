"""What a model reports. Its outputs share the gate and the projection, and each reads its own features."""

from dataclasses import dataclass
from typing import Annotated, Self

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
    """The nearest class, with its confidence and its fit. Version 1 of the model file had no test of fit."""

    head: Head
    decision: Decision
    conformity: Conformity | None = None

    def astype(self, dtype: DTypeLike) -> Self:
        conformity = self.conformity and self.conformity.astype(dtype)
        return type(self)(self.head.astype(dtype), self.decision.astype(dtype), conformity)
