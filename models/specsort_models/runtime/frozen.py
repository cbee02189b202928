"""The arithmetic of a frozen model: gate, folded projection, head and calibration, run on kernels."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from specsort_models.runtime import kernels
from specsort_models.runtime.gate import Gate
from specsort_models.runtime.head import Head
from specsort_models.runtime.measuring import filtered_spreads, measure
from specsort_models.runtime.part import Ints, Part, Sizes, require, within
from specsort_models.runtime.projection import Projection
from specsort_models.units import Floats

# Spectra per kernel call: enough to hide the call, few enough that intermediate arrays stay in cache.
_CHUNK = 512


class Answers(NamedTuple):
    """The kernels' results, with the spectrum as the last axis. `nearest` is -1 where there is none."""

    code: kernels.Codes
    nearest: NDArray[np.int32]
    confidence: Floats
    gate_score: Floats
    membership: Floats
    log_typicality: Floats | None
    noise: Floats | None

    @classmethod
    def join(cls, parts: list[Self], order: Ints | slice = slice(None)) -> Self:
        columns = zip(*parts, strict=True)
        return cls._make(None if c[0] is None else np.concatenate(c, axis=-1)[..., order] for c in columns)


@dataclass(frozen=True, eq=False)
class Settings(Part):
    """The axis, the points of it that the model uses, and how scores become a verdict."""

    x: Annotated[Floats, "axis"]
    kept: Annotated[Ints, "points"]
    temperature: float
    min_confidence: float

    def check(self, sizes: Sizes) -> None:
        super().check(sizes)
        require((self.x[1:] > self.x[:-1]).all(), "the axis does not ascend")
        ascending = len(self.kept) > 1 and (self.kept[1:] > self.kept[:-1]).all()
        require(ascending and within(self.kept, len(self.x)), "the points in use are not on the axis")
        require(self.temperature > 0, "the temperature is not positive")


class Frozen:
    """Attributes:
    bank: every row that is multiplied with a spectrum: gate components, MSC slopes, folded rows.
    kept: indices of the points of the axis that the model uses.
    """

    def __init__(self, settings: Settings, gate: Gate, projection: Projection, head: Head) -> None:
        self.settings, self.gate, self.projection, self.head = settings, gate, projection, head
        self.kept = settings.kept
        self.bank = np.vstack([gate.loadings, projection.slopes, projection.rows])
        own = self.bank[len(gate.loadings) :].astype(np.float64)
        self._shifts = np.column_stack([own.sum(axis=1), own @ gate.centre]).astype(self.bank.dtype)
        self._routes = np.column_stack([projection.divisors, projection.targets])
        self._sharpness, self._least = 1 / float(settings.temperature), float(settings.min_confidence)

    def astype(self, dtype: DTypeLike) -> "Frozen":
        return Frozen(
            self.settings, self.gate.astype(dtype), self.projection.astype(dtype), self.head.astype(dtype)
        )

    def answer(self, y: Floats) -> Answers:
        """Judge float64 spectra of shape (n, points of the whole axis)."""
        if len(y) <= _CHUNK:
            return self.conclude(*self._measure(y))
        return Answers.join([self.answer(y[start : start + _CHUNK]) for start in range(0, len(y), _CHUNK)])

    def scores(self, y: Floats) -> Floats:
        """The head's class scores (classes, n), before calibration."""
        chunks = (self._measure(y[start : start + _CHUNK]) for start in range(0, len(y), _CHUNK))
        return np.hstack([self.head.apply(self._features(*chunk)).scores for chunk in chunks])

    def conclude(self, moments: Floats, products: Floats) -> Answers:
        """From measured spectra (see `measuring.measure`) to answers, in the precision of this object."""
        gate = self.gate
        gate_score, code = kernels.screen(moments, products, gate.precision, gate.means, gate.limits)
        scores, membership, log_typicality, noise = self.head.apply(self._features(moments, products))
        shares = scores if membership is None else membership
        ranking = shares if log_typicality is None else log_typicality
        nearest, confidence, probabilities = kernels.decide(
            scores, ranking, shares, self._sharpness, self._least, code
        )
        membership = probabilities if membership is None else membership
        return Answers(code, nearest, confidence, gate_score, membership, log_typicality, noise)

    def _features(self, moments: Floats, products: Floats) -> Floats:
        return kernels.unfold(moments, products, self._shifts, self._routes, self.projection.offset)

    def _measure(self, y: Floats) -> tuple[Floats, Floats]:
        gate = self.gate
        if y.shape[1] != len(self.kept):
            y = y.take(self.kept, axis=1)
        elif not y.flags.carray:
            y = y.copy()  # a read-only or strided array would make the kernels compile again
        moments, products = measure(y, gate.slope, gate.fixed_strength, gate.centre, self.bank)
        if windows := self.projection.windows:
            moments = np.vstack([moments, *(filtered_spreads(y, window) for window in windows)])
        return moments, products
