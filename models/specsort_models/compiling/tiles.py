"""Building blocks for kernels whose points are columns, in float32 or float64.

Numba's cache does not notice an edit here from the files that call these: delete their `__pycache__`.
"""

from typing import Any

from specsort_models.compiling.jit import helper
from specsort_models.compiling.numba_internals import NO_REFERENCE_COUNTS, NO_WRAPPERS

# Not a power of two, so that the rows of a tile do not compete for the same cache lines.
TILE = 192

_INNER: dict[str, Any] = {"error_model": "numpy", **NO_WRAPPERS}
inner = helper(**_INNER)
# Steps over a tile allocate nothing, so they need no reference counts.
step = helper(**_INNER, fastmath={"contract", "reassoc", "nsz"}, **NO_REFERENCE_COUNTS)


@step
def transform(matrix: Any, x: Any, n: int, out: Any) -> None:
    """out = matrix @ x. Taking several rows of x to a pass spares loads and stores of out."""
    zero, d = x.dtype.type(0), matrix.shape[1]
    for row in range(len(matrix)):
        for j in range(0, d - 2, 3):
            a0, a1, a2 = matrix[row, j], matrix[row, j + 1], matrix[row, j + 2]
            for k in range(n):
                out[row, k] = (
                    (out[row, k] if j else zero) + a0 * x[j, k] + a1 * x[j + 1, k] + a2 * x[j + 2, k]
                )
        for j in range(d - d % 3, d):
            a0 = matrix[row, j]
            for k in range(n):
                out[row, k] = (out[row, k] if j else zero) + a0 * x[j, k]


@step
def squared_distance(x: Any, point: Any, n: int, out: Any) -> None:
    """From one point to each of the first n columns of x."""
    zero, d = x.dtype.type(0), len(point)
    for j in range(0, d - 2, 3):
        p0, p1, p2 = point[j], point[j + 1], point[j + 2]
        for k in range(n):
            e0, e1, e2 = x[j, k] - p0, x[j + 1, k] - p1, x[j + 2, k] - p2
            out[k] = (out[k] if j else zero) + e0 * e0 + e1 * e1 + e2 * e2
    for j in range(d - d % 3, d):
        p0 = point[j]
        for k in range(n):
            out[k] = (out[k] if j else zero) + (x[j, k] - p0) * (x[j, k] - p0)


@step
def copy(source: Any, n: int, target: Any) -> None:
    for k in range(n):
        target[k] = source[k]
