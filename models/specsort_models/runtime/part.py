"""The base of everything that a model file stores: arrays whose shapes are declared, and checked on load."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, Self, get_args, get_type_hints

import numpy as np
from numpy.typing import DTypeLike, NDArray

from specsort_models.errors import ModelFileError

Ints = NDArray[np.int64]
Sizes = dict[str, int]
_Layout = dict[str, tuple[np.dtype[Any], tuple[str, ...]]]

MAX_SIZE = 100_000


def require(condition: object, what: str) -> None:
    if not condition:
        raise ModelFileError(f"The model is inconsistent: {what}.")


def within(indices: Ints, size: int) -> bool:
    return bool(((indices >= 0) & (indices < size)).all())


@dataclass(frozen=True, eq=False)
class Part:
    """Fields are `float`, `int`, `bool`, or arrays such as `Annotated[Floats, "classes", "features"]`.

    Sizes of one name must agree. They are at least 1 unless the name ends in "?". Kernels check no
    bounds, so a part that stores indices extends `check`.
    """

    def __post_init__(self) -> None:
        # One memory layout means one compiled signature for each kernel.
        for name, (_, axes) in _layout(type(self)).items():
            if axes:
                object.__setattr__(self, name, np.require(getattr(self, name), requirements=["C", "W"]))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {
            name: np.asarray(getattr(self, name), kind) for name, (kind, _) in _layout(type(self)).items()
        }

    @classmethod
    def from_arrays(cls, read: Callable[[str], NDArray[Any]]) -> Self:
        values = {}
        for name, (kind, axes) in _layout(cls).items():
            array = read(name)
            require(array.dtype == kind and array.ndim == len(axes), f"{name} has the wrong type")
            values[name] = array if axes else array.item()
        return cls(**values)

    def astype(self, dtype: DTypeLike) -> Self:
        """A copy whose floating-point arrays and numbers have another precision."""
        cast = {
            name: array.astype(dtype)[()] if array.dtype.kind == "f" else getattr(self, name)
            for name, array in self.arrays().items()
        }
        return type(self)(**cast)

    def check(self, sizes: Sizes) -> None:
        """Refuse values that are not finite and shapes that disagree; `sizes` gains the sizes met here."""
        for name, array in self.arrays().items():
            axes = _layout(type(self))[name][1]
            require(array.ndim == len(axes), f"{name} has the wrong shape")
            require(np.isfinite(array).all(), f"{name} holds a value that is not finite")
            for axis, size in zip(axes, array.shape, strict=True):
                least = 0 if axis.endswith("?") else 1
                agrees = sizes.setdefault(axis.rstrip("?"), size) == size
                require(agrees and least <= size <= MAX_SIZE, f"{name} has the wrong shape")


def _read_layout(part: type) -> _Layout:
    """Each field's stored type and the names of its axes."""
    hints = get_type_hints(part, include_extras=True)
    layout = {}
    for field in fields(part):
        kind, *axes = get_args(hints[field.name]) or [hints[field.name]]
        layout[field.name] = (
            np.dtype({Ints: np.int64, int: np.int64, bool: np.bool_}.get(kind, float)),
            tuple(axes),
        )
    return layout


_layout: Callable[[type], _Layout] = cache(_read_layout)
