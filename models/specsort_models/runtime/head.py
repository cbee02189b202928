"""A head is the part of a frozen classifier that does not fold: it turns features into class scores."""

import pkgutil
from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib import import_module
from typing import NamedTuple

from specsort_models.errors import ModelFileError
from specsort_models.runtime import heads
from specsort_models.runtime.part import Part
from specsort_models.units import Floats


class Outputs(NamedTuple):
    """Arrays of (classes, n), and noise of (n,), in the precision of the features.

    The largest typicality names the class; without one the largest membership does, or else the
    largest score. Confidence always comes from the scores.
    """

    scores: Floats
    membership: Floats | None = None
    log_typicality: Floats | None = None
    noise: Floats | None = None


@dataclass(frozen=True, eq=False)
class Head(Part, ABC):
    """Each module in `heads` defines one; the module's name is the kind that model files record."""

    @abstractmethod
    def apply(self, features: Floats) -> Outputs:
        """Score C-contiguous features of shape (features, n), in float64 or float32. They may hold NaN."""

    @classmethod
    def kind(cls) -> str:
        return cls.__module__.rpartition(".")[2]


class Freezing(NamedTuple):
    """What a classifier's `freeze()` returns. The head sees `weights @ input + offset`."""

    head: Head
    weights: Floats | None = None
    offset: Floats | None = None


def head_of_kind(kind: str) -> type[Head]:
    if kind not in {module.name for module in pkgutil.iter_modules(heads.__path__)}:
        raise ModelFileError(
            f"The model needs the method {kind!r}, which this specsort lacks. Upgrade specsort."
        )
    members = vars(import_module(f"{heads.__name__}.{kind}")).values()
    return next(m for m in members if isinstance(m, type) and issubclass(m, Head) and m.kind() == kind)
