"""Kernels from a spectrum's few measured numbers to its verdict.

They serve point spectra in float64 and camera lines in float32. The spectrum is the last axis of every
array and the inner loop of every kernel, so the compiler works on several spectra at once.
"""

import numpy as np
from numpy.typing import NDArray

from specsort_models.compiling.jit import kernel, subkernel
from specsort_models.compiling.vectormath import exp, log
from specsort_models.runtime.codes import Code
from specsort_models.runtime.part import Ints
from specsort_models.units import Floats

Codes = NDArray[np.uint8]

# The rows of `moments`. The spreads of filtered spectra follow them.
MEAN, SPREAD, SCALE, RESIDUAL, MOMENTS = range(5)
# What a folded row is divided by: nothing, a moment, or (from MOMENTS plus the filters on) an MSC slope.
UNDIVIDED = MEAN

FLAT = 1e-12
LEAST_SCALE = 1e-6
# Keeps the bins of a flat spectrum finite when they are normalised.
LEAST_SQUARES = 1e-30


@kernel
def gate_distances(moments: Floats, products: Floats, precision: Floats, means: Floats) -> Floats:
    """Q and M, as (2, n). The first rows of `products` belong to the gate's components."""
    count, one = moments.shape[1], moments.dtype.type(1)
    distances, work = np.empty((2, count), moments.dtype), np.empty((2, count), moments.dtype)
    for n in range(count):
        work[0, n] = one / moments[SCALE, n]
        distances[0, n], distances[1, n] = moments[RESIDUAL, n], np.inf
    for k in range(len(precision)):
        for n in range(count):
            distances[0, n] -= products[k, n] * products[k, n]
    for n in range(count):
        distances[0, n] = max(distances[0, n], one - one) * work[0, n] * work[0, n]
    for c in range(len(means)):
        for n in range(count):
            work[1, n] = 0
        for k in range(len(precision)):
            mean, weight = means[c, k], precision[k]
            for n in range(count):
                gap = products[k, n] * work[0, n] - mean
                work[1, n] += weight * gap * gap
        for n in range(count):
            distances[1, n] = min(work[1, n], distances[1, n])
    return distances


@kernel
def screen(
    moments: Floats, products: Floats, precision: Floats, means: Floats, limits: Floats
) -> tuple[Floats, Codes]:
    """Each spectrum's gate score, and the code of the first check that it fails.

    `limits` holds the weights of Q and M, then the ranges of scale and of mean.
    """
    count, number = moments.shape[1], moments.dtype.type
    distances = gate_distances(moments, products, precision, means)
    scores, codes = np.empty(count, moments.dtype), np.empty(count, np.uint8)
    q_weight, m_weight, weakest, strongest = limits[0], limits[1], limits[2], limits[3]
    lowest, highest = limits[4], limits[5]
    flat = number(max(FLAT, 16 * np.finfo(moments.dtype).eps))
    for n in range(count):
        mean, spread, scale = moments[MEAN, n], moments[SPREAD, n], moments[SCALE, n]
        score = q_weight * distances[0, n] + m_weight * distances[1, n]
        code = Code.SHIFTED.value if (mean < lowest) | (mean > highest) else Code.CLASSIFIED.value
        code = Code.STRONG.value if scale > strongest else code
        code = Code.WEAK.value if scale < weakest else code
        code = code if score <= 1 else Code.OUTLIER.value
        code = Code.UNLIKE.value if scale <= number(LEAST_SCALE) else code
        code = Code.FLAT.value if spread <= flat * abs(mean) else code
        code = code if spread < number(np.inf) else Code.NOT_FINITE.value
        scores[n], codes[n] = score if code < Code.UNLIKE.value else number(np.nan), code
    return scores, codes


@kernel
def unfold(moments: Floats, products: Floats, shifts: Floats, routes: Ints, offset: Floats) -> Floats:
    """Features (d, n) from the last rows of `products`, which are MSC slopes and then folded rows.

    `shifts` (rows, 2) restores the mean and the multiple of the gate's centre that measuring took from
    the spectrum. `routes` (folded rows, 2) gives each row's divisor and the feature that it adds to.
    A spectrum that cannot be normalised gets NaN.
    """
    count, number = moments.shape[1], moments.dtype.type
    slopes, first = len(shifts) - len(routes), len(products) - len(shifts)
    factors = np.empty((len(moments) + slopes, count), moments.dtype)
    features = np.empty((len(offset), count), moments.dtype)
    for row in range(len(moments)):
        least = number(LEAST_SCALE if row == SCALE else 0)
        for n in range(count):
            factor = number(1) / moments[row, n] if moments[row, n] > least else number(np.nan)
            factors[row, n] = number(1) if row == UNDIVIDED else factor
    for feature in range(len(offset)):
        for n in range(count):
            features[feature, n] = offset[feature]
    for row in range(len(shifts)):
        source, by_mean, by_scale = products[first + row], shifts[row, 0], shifts[row, 1]
        if row < slopes:
            out = factors[len(moments) + row]
            for n in range(count):
                slope = source[n] + by_mean * moments[MEAN, n] + by_scale * moments[SCALE, n]
                out[n] = number(1) / slope if slope > number(LEAST_SCALE) else number(np.nan)
        else:
            scale, out = factors[routes[row - slopes, 0]], features[routes[row - slopes, 1]]
            for n in range(count):
                value = source[n] + by_mean * moments[MEAN, n] + by_scale * moments[SCALE, n]
                out[n] += value * scale[n]
    return features


@kernel
def squared_class_distances(whitened: Floats, means: Floats) -> Floats:
    """(2, classes, n): to each class's mean in all directions, and in those that span the means."""
    (classes, span), count = means.shape, whitened.shape[1]
    squares, rest = np.zeros((2, classes, count), whitened.dtype), np.zeros(count, whitened.dtype)
    for k in range(span, len(whitened)):
        for n in range(count):
            rest[n] += whitened[k, n] * whitened[k, n]
    for c in range(classes):
        for k in range(span):
            mean = means[c, k]
            for n in range(count):
                squares[1, c, n] += (whitened[k, n] - mean) * (whitened[k, n] - mean)
        for n in range(count):
            squares[0, c, n] = squares[1, c, n] + rest[n]
    return squares


@kernel
def class_distances(whitened: Floats, means: Floats, coefficients: Floats) -> Floats:
    """(classes, n), as `Conformity` describes them; no rows where nothing was whitened."""
    if not len(whitened):
        return np.empty((0, whitened.shape[1]), whitened.dtype)
    squares = squared_class_distances(whitened, means)
    distances = np.empty((len(means), whitened.shape[1]), squares.dtype)
    for c in range(len(means)):
        by_whole, by_span, constant = coefficients[c, 0], coefficients[c, 1], coefficients[c, 2]
        for n in range(distances.shape[1]):
            span = np.sqrt(np.sqrt(squares[1, c, n]))
            distances[c, n] = by_whole * log(squares[0, c, n]) + by_span * span + constant
    return distances


@kernel
def check_fit(
    distances: Floats, limits: Floats, far: float, nearest: NDArray[np.int32], codes: Codes
) -> None:
    """Raise the `codes` of spectra that lie beyond their nearest class's limit, or far from every class."""
    if not len(distances):
        return
    count = distances.shape[1]
    fits, near = np.zeros(count, np.bool_), np.zeros(count, np.bool_)
    for c in range(len(distances)):
        limit = limits[c]
        for n in range(count):
            fits[n] |= (nearest[n] == c) & (distances[c, n] <= limit)
            near[n] |= distances[c, n] <= far
    for n in range(count):
        code = Code.EDGE.value if near[n] else Code.FITS_NO_CLASS.value
        codes[n] = codes[n] if fits[n] else max(np.uint8(code), codes[n])


@kernel
def decide(
    scores: Floats, ranking: Floats, membership: Floats, sharpness: Floats, least: float, codes: Codes
) -> tuple[NDArray[np.int32], Floats, Floats]:
    """The nearest class (-1 if none), its confidence and all probabilities; completes `codes` in place.

    `ranking` names the class, and `membership` must agree with it. A class's log odds against the one with
    the top score are the gap between their scores, times the pair's `sharpness`.
    """
    (classes, count), number = scores.shape, scores.dtype.type
    nearest, rival, top = _largest(ranking), _largest(membership), _largest(scores)
    probabilities, work = np.empty(scores.shape, scores.dtype), np.zeros((2, count), scores.dtype)
    confidence = np.zeros(count, scores.dtype)
    for n in range(count):
        work[0, n] = scores[0, n]
    for c in range(1, classes):
        for n in range(count):
            work[0, n] = max(work[0, n], scores[c, n])
    for c in range(classes):
        for n in range(count):
            gap = (scores[c, n] - work[0, n]) * sharpness[c, top[n]]
            probabilities[c, n] = exp(gap) if gap <= 0 else number(np.nan)
            work[1, n] += probabilities[c, n]
    for n in range(count):
        work[1, n] = number(1) / work[1, n] if codes[n] < Code.FLAT.value else number(np.nan)
    for c in range(classes):
        for n in range(count):
            probabilities[c, n] *= work[1, n]
            confidence[n] = probabilities[c, n] if nearest[n] == c else confidence[n]
    for n in range(count):
        code = Code.DISPUTED.value if nearest[n] != rival[n] else Code.CLASSIFIED.value
        code = code if confidence[n] >= number(least) else Code.UNSURE.value
        code = code if confidence[n] >= 0 else Code.UNLIKE.value
        codes[n] = max(np.uint8(code), codes[n])
        nearest[n] = nearest[n] if confidence[n] >= 0 else -1
    return nearest, confidence, probabilities


@subkernel
def _largest(values: Floats) -> NDArray[np.int32]:
    count = values.shape[1]
    index, best = np.zeros(count, np.int32), np.empty(count, values.dtype)
    for n in range(count):
        best[n] = values[0, n]
    for c in range(1, len(values)):
        for n in range(count):
            better = values[c, n] > best[n]
            index[n] = c if better else index[n]
            best[n] = values[c, n] if better else best[n]
    return index
