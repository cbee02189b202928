"""Keeping part of the axis."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from specsort_models.errors import RecipeError
from specsort_models.fitting.transformer import Transformer
from specsort_models.spectra import describe_axis
from specsort_models.units import Floats


class Crop(Transformer):
    """Keep the points from `start` to `end`, less the `exclude` ranges. Ends are inside, in either order.

    Limits are values of `x_axis`, or column numbers without one. What is cropped away may be non-finite.
    """

    def __init__(
        self,
        start: float | None = None,
        end: float | None = None,
        exclude: Sequence[Sequence[float]] = (),
        x_axis: ArrayLike | None = None,
    ) -> None:
        self.start = start
        self.end = end
        self.exclude = exclude
        self.x_axis = x_axis

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        self._fitting(X, ensure_all_finite=False)
        axis = self._axis(self.x_axis)
        outer = -np.inf if self.start is None else self.start, np.inf if self.end is None else self.end
        keep = _inside(axis, outer)
        for ends in self.exclude:
            keep &= ~_inside(axis, ends)
        if not keep.any():
            raise RecipeError(
                f"Crop leaves no point of the axis, which runs from {describe_axis(axis, None)}."
            )
        self.kept_ = np.flatnonzero(keep)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        return self._applying(X, ensure_all_finite=False).take(self.kept_, axis=1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _inside(axis: Floats, ends: Sequence[float]) -> Any:
    if np.shape(ends) != (2,) or not all(isinstance(end, int | float | np.number) for end in ends):
        raise RecipeError(f"A range is two numbers, as in exclude = [[2300, 2400]], not {ends!r}.")
    return (axis >= min(ends)) & (axis <= max(ends))
