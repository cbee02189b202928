"""The arithmetic of a frozen model: gate, folded projection, head and calibration, run on kernels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from specsort_models.runtime import kernels
from specsort_models.runtime.conformity import Conformity
from specsort_models.runtime.gate import Gate
from specsort_models.runtime.heads.linear import Linear
from specsort_models.runtime.measuring import examine, filtered_spreads, judge, stencil
from specsort_models.runtime.outputs import ClassOutput, QuantityOutput
from specsort_models.runtime.part import Ints, Part, Sizes, require, within
from specsort_models.runtime.projection import Projection
from specsort_models.runtime.standardisation import Standardisation
from specsort_models.units import Floats

# Spectra per kernel call: enough to hide the call, few enough that intermediate arrays stay in cache.
_CHUNK, _MOVED_CHUNK = 512, 128
_NO_SPREADS = np.empty((0, 0))


class AnswerArrays(NamedTuple):
    """The kernels' results, with the spectrum as the last axis. `nearest` is -1 where there is none.

    Without a test of fit, `class_distance` has no rows. `values` has one for each quantity.
    """

    code: kernels.Codes
    nearest: NDArray[np.int32]
    confidence: Floats
    gate_score: Floats
    membership: Floats
    class_distance: Floats
    values: Floats
    log_typicality: Floats | None = None
    noise: Floats | None = None

    @classmethod
    def join(cls, parts: list[Self], order: Ints | None = None) -> Self:
        if len(parts) == 1 and order is None:
            return parts[0]
        columns = zip(*parts, strict=True)
        taken = slice(None) if order is None else order
        return cls._make(None if c[0] is None else np.concatenate(c, axis=-1)[..., taken] for c in columns)


@dataclass(frozen=True, eq=False)
class Axis(Part):
    """The training axis, and the points of it that the model uses."""

    x: Annotated[Floats, "axis"]
    kept: Annotated[Ints, "points"]

    def check(self, sizes: Sizes) -> None:
        super().check(sizes)
        require((self.x[1:] > self.x[:-1]).all(), "the axis does not ascend")
        ascending = len(self.kept) > 1 and (self.kept[1:] > self.kept[:-1]).all()
        require(ascending and within(self.kept, len(self.x)), "the points in use are not on the axis")


class Frozen:
    """Attributes:
    bank: every row that is multiplied with a spectrum: gate components, MSC slopes, folded rows.
    covered: those of the points in use that an instrument must measure.
    ends: where the features of the classes end, and then those of each quantity.
    kept: indices of the points of the axis that the model uses.
    """

    def __init__(
        self,
        axis: Axis,
        gate: Gate,
        projection: Projection,
        classes: ClassOutput,
        quantities: Sequence[QuantityOutput] = (),
        standardisation: Standardisation | None = None,
    ) -> None:
        self.quantities, self.standardisation = quantities, standardisation
        self.covered = (
            slice(*standardisation.covered.tolist()) if standardisation else slice(0, len(axis.kept))
        )
        self.ends = len(projection.offset) - np.cumsum([0, *(q.features for q in quantities[::-1])])[::-1]
        self.axis, self.gate, self.projection, self.classes = axis, gate, projection, classes
        self.x, self.kept, self.head, decision = axis.x, axis.kept, classes.head, classes.decision
        self.bank = np.vstack([gate.loadings, projection.slopes, projection.rows])
        own = self.bank[len(gate.loadings) :].astype(np.float64)
        shifts = np.column_stack([own.sum(axis=1), own @ gate.centre]).astype(self.bank.dtype)
        self._screening = gate.precision, gate.means, gate.limits
        self._unfolding = (
            shifts,
            np.column_stack([projection.divisors, projection.targets]),
            projection.offset,
        )
        self.fit = fit = classes.conformity or Conformity.without_bins(len(decision.temperatures)).astype(
            self.bank.dtype
        )
        self._deciding = 1 / decision.temperatures, float(decision.min_confidence)
        self._checking = fit.limits, float(fit.far)
        measuring = stencil(gate.slope, gate.centre, self.bank), float(gate.fixed_scale)
        fitting = fit.edges, fit.normalised, fit.centre, fit.whitening, fit.means, fit.coefficients
        self._examining = *measuring, *self._screening, *self._unfolding, *fitting
        linear = all(type(head) is Linear for head in (self.head, *(each.head for each in quantities)))
        self._judging = (*self._examining, *self._deciding, *self._checking) if linear else None

    def astype(self, dtype: DTypeLike) -> "Frozen":
        return Frozen(
            self.axis,
            self.gate.astype(dtype),
            self.projection.astype(dtype),
            self.classes.astype(dtype),
            [each.astype(dtype) for each in self.quantities],
            self.standardisation and self.standardisation.astype(dtype),
        )

    @property
    def home(self) -> "Frozen":
        """Without the standardisation: it takes spectra as the first instrument measures them."""
        return self.standardised_by(None) if self.standardisation else self

    def standardised_by(self, standardisation: Standardisation | None) -> "Frozen":
        return Frozen(self.axis, self.gate, self.projection, self.classes, self.quantities, standardisation)

    def answer(self, y: Floats) -> AnswerArrays:
        """Judge float64 spectra of shape (n, points of the whole axis)."""
        if len(y) > (step := _MOVED_CHUNK if self.standardisation else _CHUNK):
            return AnswerArrays.join(
                [self.answer(y[start : start + step]) for start in range(0, len(y), step)]
            )
        if self._judging:
            y, spreads = self._inputs(y)
            return AnswerArrays(*judge(y, spreads, *self._judging))
        return self._decide(*self._examine(y))

    def scores(self, y: Floats) -> Floats:
        """The head's class scores (classes, n), before calibration."""
        chunks = (self._examine(y[start : start + _CHUNK]) for start in range(0, len(y), _CHUNK))
        return np.hstack([self.head.apply(features[: self.ends[0]]).scores for _, _, features, _ in chunks])

    def features(self, y: Floats) -> Floats:
        """What the head sees of the spectra: (features, n)."""
        return self._examine(y)[2][: self.ends[0]]

    def conclude(self, moments: Floats, products: Floats, whitened: Floats) -> AnswerArrays:
        """From spectra measured elsewhere (see `measure` and `whiten`) to answers, at this precision."""
        screened = kernels.screen(moments, products, *self._screening)
        distances = kernels.class_distances(whitened, self.fit.means, self.fit.coefficients)
        return self._decide(*screened, kernels.unfold(moments, products, *self._unfolding), distances)

    def _examine(self, y: Floats) -> tuple[Floats, kernels.Codes, Floats, Floats]:
        y, spreads = self._inputs(y)
        return examine(y, spreads, *self._examining)

    def in_use(self, y: Floats) -> Floats:
        """The points that the model uses, standardised if it was moved."""
        if y.shape[1] != len(self.kept):
            y = y.take(self.kept, axis=1)
        elif not y.flags.carray:
            y = y.copy()  # a read-only or strided array would make the kernels compile again
        return self.standardisation.apply(y) if self.standardisation else y

    def _inputs(self, y: Floats) -> tuple[Floats, Floats]:
        y = self.in_use(y)
        windows = self.projection.windows
        return y, np.array([filtered_spreads(y, window) for window in windows]) if windows else _NO_SPREADS

    def _decide(
        self, gate_score: Floats, code: kernels.Codes, features: Floats, distances: Floats
    ) -> AnswerArrays:
        scores, membership, log_typicality, noise, own_distances = self.head.apply(features[: self.ends[0]])
        values = np.empty((len(self.quantities), len(code)), features.dtype)
        for row, each in enumerate(self.quantities):
            values[row] = each.head.apply(features[self.ends[row] : self.ends[row + 1]]).scores[0]
        shares = scores if membership is None else membership
        ranking = shares if log_typicality is None else log_typicality
        nearest, confidence, probabilities = kernels.decide(scores, ranking, shares, *self._deciding, code)
        distances = distances if own_distances is None else own_distances
        kernels.check_fit(distances, *self._checking, nearest, code)
        membership = probabilities if membership is None else membership
        return AnswerArrays(
            code, nearest, confidence, gate_score, membership, distances, values, log_typicality, noise
        )
