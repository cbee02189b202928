"""One layer of hidden units and linear outputs: the frozen form of LS-SVM, the networks and EELM."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from specsort_models.columns import TILE, copy, squared_distance, step, transform
from specsort_models.jit import kernel
from specsort_models.runtime.head import Head, Outputs
from specsort_models.units import Floats
from specsort_models.vectormath import exp

_UNITS_PER_PASS = 12


@dataclass(frozen=True, eq=False)
class Hidden(Head):
    """Scores are `outputs @ activations(features) + bias`."""

    radial: bool
    weights: Annotated[Floats, "units", "features"]
    offsets: Annotated[Floats, "units"]
    outputs: Annotated[Floats, "classes", "units"]
    bias: Annotated[Floats, "classes"]

    def apply(self, features: Floats) -> Outputs:
        return Outputs(_scores(features, self.radial, self.weights, self.offsets, self.outputs, self.bias))


@step
def _activate(x: Any, n: int, radial: bool, weights: Any, offsets: Any, out: Any) -> None:
    one = x.dtype.type(1)
    if not radial:
        transform(weights, x, n, out)
    for unit, offset in enumerate(offsets):
        if radial:
            squared_distance(x, weights[unit], n, out[unit])
            for k in range(n):
                out[unit, k] = exp(offset * out[unit, k])
        else:
            for k in range(n):
                out[unit, k] = one / (one + exp(-out[unit, k] - offset))


@kernel
def activations(x: Floats, radial: bool, weights: Floats, offsets: Floats) -> Floats:
    """(units, n) for x (d, n): `exp(offset |x - w|^2)` if radial, else `logistic(w'x + offset)`."""
    out = np.empty((len(weights), x.shape[1]))
    _activate(x, x.shape[1], radial, weights, offsets, out)
    return out


@kernel
def _scores(x: Any, radial: bool, weights: Any, offsets: Any, outputs: Any, bias: Any) -> Any:
    (d, count), (c, units) = x.shape, outputs.shape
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
