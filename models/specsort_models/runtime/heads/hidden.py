"""One layer of hidden units and linear outputs: the frozen form of LS-SVM, the networks and EELM."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from specsort_models.compiling.jit import kernel
from specsort_models.compiling.tiles import TILE, copy, squared_distance, step, transform
from specsort_models.compiling.vectormath import exp
from specsort_models.runtime.head import Head, HeadScores
from specsort_models.units import Floats

_UNITS_PER_PASS = 12
# Fewer spectra than this do not fill the processor's vectors, so the units have to.
_MANY = 16


@dataclass(frozen=True, eq=False)
class Hidden(Head):
    """Scores are `outputs @ activations(features) + bias`."""

    radial: bool
    weights: Annotated[Floats, "units", "features"]
    offsets: Annotated[Floats, "units"]
    outputs: Annotated[Floats, "classes", "units"]
    bias: Annotated[Floats, "classes"]

    def apply(self, features: Floats) -> HeadScores:
        arrays = self.weights, self._columns, self.offsets, self.outputs, self.bias
        return HeadScores(_scores(features, self.radial, *arrays))

    @cached_property
    def _columns(self) -> Floats:
        return self.weights.T.copy()


@step
def _response(radial: bool, offset: Any, value: Any, one: Any) -> Any:
    return exp(offset * value) if radial else one / (one + exp(-value - offset))


@step
def _activate(x: Any, n: int, radial: bool, weights: Any, offsets: Any, out: Any) -> None:
    one = x.dtype.type(1)
    if not radial:
        transform(weights, x, n, out)
    for unit, offset in enumerate(offsets):
        if radial:
            squared_distance(x, weights[unit], n, out[unit])
            for k in range(n):
                out[unit, k] = _response(True, offset, out[unit, k], one)
        else:
            for k in range(n):
                out[unit, k] = _response(False, offset, out[unit, k], one)


@kernel
def _few_scores(x: Any, radial: bool, columns: Any, offsets: Any, outputs: Any, bias: Any) -> Any:
    """One spectrum at a time, with the units' weights as `columns`."""
    (d, count), (c, units) = x.shape, outputs.shape
    point, active = np.empty((1, d), x.dtype), np.empty((1, units), x.dtype)
    scores, one = np.empty((c, count), x.dtype), x.dtype.type(1)
    for n in range(count):
        for j in range(d):
            point[0, j] = x[j, n]
        if radial:
            squared_distance(columns, point[0], units, active[0])
            for unit in range(units):
                active[0, unit] = _response(True, offsets[unit], active[0, unit], one)
        else:
            transform(point, columns, units, active)
            for unit in range(units):
                active[0, unit] = _response(False, offsets[unit], active[0, unit], one)
        for i in range(c):
            score = bias[i]
            for unit in range(units):
                score += outputs[i, unit] * active[0, unit]
            scores[i, n] = score
    return scores


@kernel
def activations(x: Floats, radial: bool, weights: Floats, offsets: Floats) -> Floats:
    """(units, n) for x (d, n): `exp(offset |x - w|^2)` if radial, else `logistic(w'x + offset)`."""
    out = np.empty((len(weights), x.shape[1]))
    _activate(x, x.shape[1], radial, weights, offsets, out)
    return out


@kernel
def _scores(x: Any, radial: bool, weights: Any, columns: Any, offsets: Any, outputs: Any, bias: Any) -> Any:
    (d, count), (c, units) = x.shape, outputs.shape
    if count < _MANY:
        return _few_scores(x, radial, columns, offsets, outputs, bias)
    width = min(TILE, count)
    tile, active = np.empty((d, width), x.dtype), np.empty((_UNITS_PER_PASS, width), x.dtype)
    part, scores = np.empty((1, width), x.dtype), np.empty((c, count), x.dtype)
    for start in range(0, count, TILE):
        n = min(TILE, count - start)
        for j in range(d):
            copy(x[j, start:], n, tile[j])
        for first in range(0, units, _UNITS_PER_PASS):
            last = min(first + _UNITS_PER_PASS, units)
            _activate(tile, n, radial, weights[first:last], offsets[first:last], active)
            for i in range(c):
                transform(outputs[i : i + 1, first:last], active, n, part)
                row = scores[i, start:]
                for k in range(n):
                    row[k] = (row[k] if first else bias[i]) + part[0, k]
    return scores
