"""What a model reports. Its outputs share the gate and the projection, and each reads its own features."""

from dataclasses import dataclass
from typing import Self

from numpy.typing import DTypeLike

from specsort_models.runtime.head import Head
from specsort_models.runtime.part import Part, Sizes, require


@dataclass(frozen=True, eq=False)
class Decision(Part):
    """How class scores become a confidence, and the least confidence that earns a label."""

    temperature: float
    min_confidence: float

    def check(self, sizes: Sizes) -> None:
        super().check(sizes)
        require(self.temperature > 0, "the temperature is not positive")


@dataclass(frozen=True, eq=False)
class ClassOutput:
    """The nearest class, with its confidence and memberships."""

    head: Head
    decision: Decision

    def astype(self, dtype: DTypeLike) -> Self:
        return type(self)(self.head.astype(dtype), self.decision)
