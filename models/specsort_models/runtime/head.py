"""A head is the part of a frozen classifier that does not fold: it turns features into class scores."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

from specsort_models.runtime.part import Part
from specsort_models.units import Floats


class HeadScores(NamedTuple):
    """Arrays of (classes, n), and noise of (n,), in the precision of the features.

    The largest typicality names the class; without one the largest membership does, or else the
    largest score. Confidence always comes from the scores. A method with its own test of fit gives
    `class_distance`, and `Head.class_limits`.
    """

    scores: Floats
    membership: Floats | None = None
    log_typicality: Floats | None = None
    noise: Floats | None = None
    class_distance: Floats | None = None


@dataclass(frozen=True, eq=False)
class Head(Part, ABC):
    """Each module in `heads` defines one; the module's name is the kind that model files record."""

    @abstractmethod
    def apply(self, features: Floats) -> HeadScores:
        """Score C-contiguous features of shape (features, n), in float64 or float32. They may hold NaN."""

    def class_limits(self) -> Floats | None:
        return None

    @classmethod
    def kind(cls) -> str:
        return cls.__module__.rpartition(".")[2]


class Freezing(NamedTuple):
    """What a classifier's `freeze()` returns. The head sees `weights @ input + offset`."""

    head: Head
    weights: Floats | None = None
    offset: Floats | None = None
