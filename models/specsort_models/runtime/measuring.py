"""Kernels that pass over whole spectra, one per row, and reduce each to a few numbers.

Numba's cache does not notice an edit to `kernels.py` from here: delete `__pycache__` after one.
"""

import math

import numpy as np
from numpy.typing import NDArray

from specsort_models.compiling.jit import kernel, subkernel
from specsort_models.runtime.kernels import (
    LEAST_SQUARES,
    MEAN,
    MOMENTS,
    RESIDUAL,
    SCALE,
    SPREAD,
    Codes,
    check_fit,
    class_distances,
    decide,
    screen,
    unfold,
)
from specsort_models.runtime.part import Ints
from specsort_models.units import Floats

# Numbers to a cache line. A vector that straddles two lines takes twice as long to load.
_LINE = 8


def stencil(slope: Floats, centre: Floats, bank: Floats) -> Floats:
    """The rows that `measure` applies to a spectrum."""
    return padded(np.vstack([slope, centre, bank]))


def padded(rows: Floats) -> Floats:
    """With zeros up to whole cache lines."""
    room = _aligned(len(rows), -(-rows.shape[1] // _LINE) * _LINE)
    room[:] = 0
    room[:, : rows.shape[1]] = rows
    return room


@kernel
def _aligned(rows: int, width: int) -> Floats:
    room = np.empty(rows * width + _LINE)
    first = -(np.int64(room.ctypes.data) // 8) % _LINE
    return room[first : first + rows * width].reshape(rows, width)


@kernel
def judge(
    y: Floats,
    spreads: Floats,
    rows: Floats,
    fixed_scale: float,
    precision: Floats,
    means: Floats,
    limits: Floats,
    shifts: Floats,
    routes: Ints,
    offset: Floats,
    edges: Ints,
    normalised: bool,
    centre: Floats,
    whitening: Floats,
    class_means: Floats,
    coefficients: Floats,
    sharpness: Floats,
    least: float,
    class_limits: Floats,
    far: float,
) -> tuple[Codes, NDArray[np.int32], Floats, Floats, Floats, Floats, Floats]:
    """`examine` and the verdict in one call, for a model whose features are its class scores and values."""
    fitting = edges, normalised, centre, whitening, class_means, coefficients
    gate_score, code, features, distances = examine(
        y, spreads, rows, fixed_scale, precision, means, limits, shifts, routes, offset, *fitting
    )
    scores = features[: len(sharpness)]
    nearest, confidence, probabilities = decide(scores, scores, scores, sharpness, least, code)
    check_fit(distances, class_limits, far, nearest, code)
    return code, nearest, confidence, gate_score, probabilities, distances, features[len(sharpness) :]


@kernel
def examine(
    y: Floats,
    spreads: Floats,
    rows: Floats,
    fixed_scale: float,
    precision: Floats,
    means: Floats,
    limits: Floats,
    shifts: Floats,
    routes: Ints,
    offset: Floats,
    edges: Ints,
    normalised: bool,
    centre: Floats,
    whitening: Floats,
    class_means: Floats,
    coefficients: Floats,
) -> tuple[Floats, Codes, Floats, Floats]:
    """Gate scores, codes, features and class distances. For one spectrum, calls cost more than arithmetic."""
    measured, products = measure(y, rows, fixed_scale)
    moments = np.empty((MOMENTS + len(spreads), len(y)))
    for row in range(len(moments)):
        for n in range(len(y)):
            moments[row, n] = measured[row, n] if row < MOMENTS else spreads[row - MOMENTS, n]
    gate_score, code = screen(moments, products, precision, means, limits)
    distances = class_distances(whiten(y, edges, normalised, centre, whitening), class_means, coefficients)
    return gate_score, code, unfold(moments, products, shifts, routes, offset), distances


@kernel
def whiten(y: Floats, edges: Ints, normalised: bool, centre: Floats, whitening: Floats) -> Floats:
    """(directions, n): `whitening @ (bins - centre)`, where a bin is the mean between two edges."""
    count, last = len(y), len(y) - 1
    whitened, tile = np.empty((len(whitening), count)), _aligned(4, len(centre))
    for first in range(0, count if len(centre) else 0, 4):
        ya, yb, yc, yd = y[first], y[min(first + 1, last)], y[min(first + 2, last)], y[min(first + 3, last)]
        for at in range(len(centre)):
            a = b = c = d = 0.0
            for j in range(np.uint64(edges[at]), np.uint64(edges[at + 1])):
                a, b, c, d = a + ya[j], b + yb[j], c + yc[j], d + yd[j]
            share = 1 / (edges[at + 1] - edges[at])
            tile[0, at], tile[1, at], tile[2, at], tile[3, at] = a * share, b * share, c * share, d * share
        for slot in range(min(4, count - first)):
            squares = 0.0
            for at in range(1, len(centre) if normalised else 0):
                squares += (tile[slot, at] - tile[slot, at - 1]) ** 2
            factor = 1 / math.sqrt(squares + LEAST_SQUARES) if normalised else 1.0
            for at in range(len(centre)):
                tile[slot, at] = tile[slot, at] * factor - centre[at]
        if count - first >= 4:
            _multiply_four(whitening, tile, whitened, first)
        else:
            _multiply_each(whitening, tile, whitened, first)
    return whitened


@kernel
def measure(y: Floats, rows: Floats, fixed_scale: float) -> tuple[Floats, Floats]:
    """Moments (4, n) of the spectra y, and the products (bank, n) of a `stencil` with their deviations.

    A deviation is what is left of a spectrum without its mean and its multiple of the centre. Forming
    it explicitly avoids the cancellation of a fully folded residual.
    """
    (count, points), slope, centre, bank = y.shape, rows[0], rows[1], rows[2:]
    moments, products = np.empty((MOMENTS, count)), np.empty((len(bank), count))
    tile = _aligned(min(count, 4), rows.shape[1])
    for slot in range(len(tile)):
        for j in range(points, rows.shape[1]):
            tile[slot, j] = 0
    for first in range(0, count, 4):
        size = min(4, count - first)
        _sum_four(y, slope, first, moments)
        for slot in range(size):
            n, squares, residual = first + slot, 0.0, 0.0
            mean, scale = moments[MEAN, n] / points, moments[SCALE, n] + fixed_scale
            for j in range(points):
                centred = y[n, j] - mean
                deviation = centred - scale * centre[j]
                tile[slot, j] = deviation
                squares += centred * centred
                residual += deviation * deviation
            moments[MEAN, n], moments[SPREAD, n] = mean, math.sqrt(squares / (points - 1))
            moments[SCALE, n], moments[RESIDUAL, n] = scale, residual
        if size == 4:
            _multiply_four(bank, tile, products, first)
        else:
            _multiply_each(bank, tile, products, first)
    return moments, products


@kernel
def standardise(y: Floats, taps: Floats, ends: Floats, sensors: Floats, patterns: Floats) -> Floats:
    """What `Standardisation` describes, from its `padded` arrays. `ends` holds the offset and the centre."""
    (count, points), width, half = y.shape, taps.shape[1], len(taps) // 2
    out, amounts = np.empty(y.shape), np.empty((len(sensors), count))
    tile, row, last = _aligned(min(count, 4), width), np.empty(width + len(taps) + 1), len(patterns) - 1
    for first in range(0, count, 4):
        size = min(4, count - first)
        for slot in range(size):
            values, inner, deviation = y[first + slot], row[half:], tile[slot]
            row[:half], inner[points:] = values[0], values[-1]
            for j in range(points):
                inner[j] = values[j]
            for j in range(width):
                deviation[j] = ends[0, j] + taps[0, j] * row[j]
            for tap in range(1, len(taps), 2):
                near, far = row[tap:], row[tap + 1 :]
                for j in range(width):
                    deviation[j] += taps[tap, j] * near[j] + taps[tap + 1, j] * far[j]
        if size == 4:
            _multiply_four(sensors, tile, amounts, first)
        else:
            _multiply_each(sensors, tile, amounts, first)
        for slot in range(size):
            n, deviation = first + slot, tile[slot]
            for a in range(0, len(patterns), 3):
                b, c = min(a + 1, last), min(a + 2, last)
                u, v, w = amounts[a, n], amounts[b, n] * (b > a), amounts[c, n] * (c > b)
                for j in range(width):
                    deviation[j] += u * patterns[a, j] + v * patterns[b, j] + w * patterns[c, j]
            for j in range(points):
                out[n, j] = deviation[j] + ends[1, j]
            if _is_flat(y[n]):
                out[n] = y[n, 0]  # a bad scan must stay one
    return out


@subkernel
def _is_flat(values: Floats) -> bool:
    same = 1
    while same < len(values) and values[same] == values[0]:
        same += 1
    return same == len(values)


@subkernel
def _sum_four(y: Floats, slope: Floats, a: int, moments: Floats) -> None:
    """The sums behind mean and scale. Memory delivers four spectra at once faster than one by one."""
    last = len(y) - 1
    b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
    a0 = b0 = c0 = d0 = a1 = b1 = c1 = d1 = 0.0
    ya, yb, yc, yd = y[a], y[b], y[c], y[d]
    for j in range(y.shape[1]):
        u = slope[j]
        a0, b0, c0, d0 = a0 + ya[j], b0 + yb[j], c0 + yc[j], d0 + yd[j]
        a1, b1, c1, d1 = a1 + u * ya[j], b1 + u * yb[j], c1 + u * yc[j], d1 + u * yd[j]
    moments[MEAN, a], moments[MEAN, b], moments[MEAN, c], moments[MEAN, d] = a0, b0, c0, d0
    moments[SCALE, a], moments[SCALE, b], moments[SCALE, c], moments[SCALE, d] = a1, b1, c1, d1


@subkernel
def _multiply_four(bank: Floats, tile: Floats, products: Floats, first: int) -> None:
    """Three rows by four spectra at a time: twelve running sums are what AVX2's registers hold."""
    for a in range(len(bank) - len(bank) % 3, len(bank)):
        a0 = a1 = a2 = a3 = 0.0
        for j in range(bank.shape[1]):
            u = bank[a, j]
            a0, a1 = a0 + u * tile[0, j], a1 + u * tile[1, j]
            a2, a3 = a2 + u * tile[2, j], a3 + u * tile[3, j]
        products[a, first], products[a, first + 1] = a0, a1
        products[a, first + 2], products[a, first + 3] = a2, a3
    for a in range(0, len(bank) - 2, 3):
        b, c = a + 1, a + 2
        a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = 0.0
        for j in range(bank.shape[1]):
            u, v, w = bank[a, j], bank[b, j], bank[c, j]
            a0, b0, c0 = a0 + u * tile[0, j], b0 + v * tile[0, j], c0 + w * tile[0, j]
            a1, b1, c1 = a1 + u * tile[1, j], b1 + v * tile[1, j], c1 + w * tile[1, j]
            a2, b2, c2 = a2 + u * tile[2, j], b2 + v * tile[2, j], c2 + w * tile[2, j]
            a3, b3, c3 = a3 + u * tile[3, j], b3 + v * tile[3, j], c3 + w * tile[3, j]
        products[a, first], products[b, first], products[c, first] = a0, b0, c0
        products[a, first + 1], products[b, first + 1], products[c, first + 1] = a1, b1, c1
        products[a, first + 2], products[b, first + 2], products[c, first + 2] = a2, b2, c2
        products[a, first + 3], products[b, first + 3], products[c, first + 3] = a3, b3, c3


@subkernel
def _multiply_each(bank: Floats, tile: Floats, products: Floats, first: int) -> None:
    last = len(bank) - 1
    for slot in range(products.shape[1] - first):
        for a in range(0, len(bank), 3):
            b, c = min(a + 1, last), min(a + 2, last)
            u = v = w = 0.0
            for j in range(bank.shape[1]):
                value = tile[slot, j]
                u, v, w = u + bank[a, j] * value, v + bank[b, j] * value, w + bank[c, j] * value
            products[a, first + slot], products[b, first + slot], products[c, first + slot] = u, v, w


@kernel
def slide(y: Floats, window: Floats, out: Floats) -> Floats:
    """Filter each row. Row i of the square `window` gives the value at its i-th point: the middle row
    slides along, and the others serve the two ends. The window's width is odd and at most y's."""
    for n in range(len(y)):
        _slide_row(y[n], window, out[n])
    return out


@kernel
def filtered_spreads(y: Floats, window: Floats) -> Floats:
    """The standard deviation of each row of what `slide` gives."""
    count, points = y.shape
    spreads, row = np.empty(count), np.empty(points)
    for n in range(count):
        _slide_row(y[n], window, row)
        total = squares = 0.0
        for j in range(points):
            total += row[j]
        mean = total / points
        for j in range(points):
            squares += (row[j] - mean) ** 2
        spreads[n] = math.sqrt(squares / (points - 1))
    return spreads


@subkernel
def _slide_row(values: Floats, window: Floats, out: Floats) -> None:
    width, half = len(window), len(window) // 2
    tail = len(values) - width
    inner, taps = out[half:], window[half]
    for j in range(tail + 1):
        inner[j] = taps[0] * values[j]
    for tap in range(1, width, 2):
        near, far, u, v = values[tap:], values[tap + 1 :], taps[tap], taps[tap + 1]
        for j in range(tail + 1):
            inner[j] += u * near[j] + v * far[j]
    end = values[tail:]
    for i in range(half):
        left = right = 0.0
        for tap in range(width):
            left += window[i, tap] * values[tap]
            right += window[width - 1 - i, tap] * end[tap]
        out[i], out[len(out) - 1 - i] = left, right
