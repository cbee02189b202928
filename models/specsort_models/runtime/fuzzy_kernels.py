"""The formulas of the ten fuzzy methods, and the iteration that they share.

Fitting, serving and the camera all call these. Points are columns, taken a tile at a time, so that every
inner loop runs along memory and vectorises. Distances are squared and in units of sigma2.
The kernels share one file because Numba's cache does not notice edits to another.
"""

import math
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from specsort_models.compiling.jit import kernel
from specsort_models.compiling.tiles import TILE, copy, inner, squared_distance, step, transform
from specsort_models.compiling.vectormath import exp, expm1, log
from specsort_models.units import Floats

LOWEST_M = 1.01
_FLOOR, _CEILING, _FAINT = 1e-12, 1e30, 1e-100

# Planes of the work space, each (clusters, tile). The last holds one row for each value of a whole point.
_DISTANCE, _RATIO, _LOG_RATIO, _U, _LOG_T, _WEIGHT, _POINT = range(7)
_NEAREST, _TOTAL, _NOISE, _SPARE = range(4)


class Rule(IntEnum):
    """How distances become memberships and weights."""

    FUZZY = 0
    FUZZY_HARMONIC = 1
    HARMONIC = 2
    NOISE = 3
    POSSIBILISTIC = 4
    SQUARED_POSSIBILISTIC = 5


class Metric(IntEnum):
    """How distances are measured."""

    EUCLIDEAN = 0
    SCATTER = 1
    DISCRIMINANT = 2


class Plan(NamedTuple):
    """What sets one method apart."""

    rule: int
    metric: int
    m: float  # for KHM, q
    m_fall: float = 0.0  # in each iteration
    stride: float = 1.0  # the share of the way that centres move
    kappa: float = 1.0


@step
def _distances(x: Any, n: int, transforms: Any, targets: Any, sigma2: Any, moved: Any, out: Any) -> None:
    """Euclidean after no transform, one for all clusters, or one for each. Targets are transformed too."""
    real = x.dtype.type
    unit = real(1) / sigma2
    for i in range(len(targets)):
        if i < len(transforms):
            transform(transforms[i], x, n, moved)
        squared_distance(moved if len(transforms) else x, targets[i], n, out[i])
        for k in range(n):
            out[i, k] = min(max(out[i, k] * unit, real(_FLOOR)), real(_CEILING))


@step
def _ratios(costs: Any, c: int, n: int, ratio: Any, least: Any) -> None:
    """Each point's least cost over each of its costs. No power of these can overflow."""
    for k in range(n):
        least[k] = costs[0, k]
    for i in range(1, c):
        for k in range(n):
            least[k] = min(least[k], costs[i, k])
    for i in range(c):
        for k in range(n):
            ratio[i, k] = least[k] / costs[i, k]


@step
def _share(power: Any, c: int, n: int, work: Any) -> None:
    """u = ratio^power over its sum, and the noise cluster's weight, which the row of totals starts with."""
    ratio, u, total = work[_RATIO], work[_U], work[_POINT, _TOTAL]
    if power != 1:
        for i in range(c):
            for k in range(n):
                work[_LOG_RATIO, i, k] = log(ratio[i, k])
            for k in range(n):
                u[i, k] = exp(power * work[_LOG_RATIO, i, k])
    powers = ratio if power == 1 else u
    for i in range(c):
        for k in range(n):
            total[k] += powers[i, k]
    inverse = work[_POINT, _SPARE]
    for k in range(n):
        inverse[k] = work.dtype.type(1) / total[k]
    for i in range(c):
        if power == 1:
            for k in range(n):
                u[i, k] = ratio[i, k] * inverse[k]
        else:
            for k in range(n):
                u[i, k] *= inverse[k]


@step
def _typicalities(squared: bool, sizes: Any, kappa: Any, n: int, work: Any) -> None:
    """Fill in ln t, and replace the distances by `size (1 - t)`, which memberships then share out."""
    distance, log_t, one = work[_DISTANCE], work[_LOG_T], work.dtype.type(1)
    for i, size in enumerate(sizes):
        rate = -one / (kappa * size if squared else size)
        # As one loop these run scalar, at a seventh of the speed.
        for k in range(n):
            log_t[i, k] = rate * distance[i, k] * (distance[i, k] if squared else one)
        for k in range(n):
            distance[i, k] = -size * expm1(log_t[i, k])


@step
def _add_noise_cluster(m: Any, c: int, n: int, work: Any) -> None:
    """Turn FCM's shares into FGNC's `delta2/D` over the largest, and weigh the noise on that scale."""
    real = work.dtype.type
    ratio, u, point = work[_RATIO], work[_U], work[_POINT]
    spread, power = m * m * real(c), real(1) / (m - real(1))
    for i in range(c):
        for k in range(n):
            ratio[i, k] *= u[i, k] * point[_TOTAL, k]
    for k in range(n):
        point[_NOISE, k] = spread * point[_TOTAL, k] * point[_NEAREST, k]
    if m != 2:
        for k in range(n):
            point[_NOISE, k] = exp(power * log(point[_NOISE, k]))
    for k in range(n):
        point[_TOTAL, k] = point[_NOISE, k]


@step
def _memberships(rule: int, m: Any, sizes: Any, kappa: Any, n: int, work: Any) -> None:
    real, c = work.dtype.type, len(sizes)
    if rule >= Rule.POSSIBILISTIC:
        _typicalities(rule == Rule.SQUARED_POSSIBILISTIC, sizes, kappa, n, work)
    _ratios(work[_DISTANCE], c, n, work[_RATIO], work[_POINT, _NEAREST])
    for k in range(n):
        work[_POINT, _TOTAL, k] = 0
    power = m / real(2) + real(1) if rule == Rule.HARMONIC else real(1) / (m - real(1))
    _share(power, c, n, work)
    if rule == Rule.NOISE:
        _add_noise_cluster(m, c, n, work)
        _share(power, c, n, work)


@kernel
def assign(
    x: Any, rule: int, m: Any, kappa: Any, sigma2: Any, transforms: Any, targets: Any, sizes: Any, means: Any
) -> tuple[Any, Any, Any, Any]:
    """The frozen form, in the float type of x (d, n). Sizes are eta or rho, in units of sigma2.

    Returns minus half the squared distance to each of `means`, memberships (c, n), ln typicality (c, n)
    and noise membership (n,). Where the rule lacks one of the last two, it has no columns.
    """
    real, (d, count), c = x.dtype.type, x.shape, len(targets)
    width = min(TILE, count)
    tile, moved = np.empty((d, width), x.dtype), np.empty((targets.shape[1], width), x.dtype)
    work = np.empty((_POINT + 1, max(c, _SPARE + 1), width), x.dtype)
    scores, u = np.empty((len(means), count), x.dtype), np.empty((c, count), x.dtype)
    log_t = np.empty((c, count if rule >= Rule.POSSIBILISTIC else 0), x.dtype)
    noise = np.empty((1, count if rule == Rule.NOISE else 0), x.dtype)
    for start in range(0, count, TILE):
        n = min(TILE, count - start)
        for j in range(d):
            copy(x[j, start:], n, tile[j])
        _distances(tile, n, transforms, targets, real(sigma2), moved, work[_DISTANCE])
        _memberships(rule, real(m), sizes, real(kappa), n, work)
        for i in range(c):
            copy(work[_U, i], n, u[i, start:])
            if log_t.size:
                copy(work[_LOG_T, i], n, log_t[i, start:])
        for k in range(n if noise.size else 0):
            noise[0, start + k] = work[_POINT, _NOISE, k] / work[_POINT, _TOTAL, k]
    for i in range(len(means)):
        squared_distance(x, means[i], count, scores[i])
        for k in range(count):
            scores[i, k] *= real(-0.5)
    return scores, u, log_t, noise[0]


@step
def _fuzzy_weights(m: float, n: int, work: Floats, log_scales: Floats) -> None:
    """u^m = weight * exp(log_scale). A cluster's scale is 1 unless its weights are about to underflow."""
    u, weight, total, gain = work[_U], work[_WEIGHT], work[_POINT, _TOTAL], work[_POINT, _SPARE]
    if m == 2:
        for i in range(len(log_scales)):
            log_scales[i] = 0.0
            for k in range(n):
                weight[i, k] = u[i, k] * u[i, k]
        return
    # u^(m-1) is ratio * total^(1-m): one power for each point instead of one for each membership.
    for k in range(n):
        gain[k] = exp((1 - m) * log(total[k]))
    for i in range(len(log_scales)):
        mass = log_scales[i] = 0.0
        for k in range(n):
            weight[i, k] = u[i, k] * work[_RATIO, i, k] * gain[k]
            mass += weight[i, k]
        if mass < _FAINT:
            log_scales[i] = -math.inf
            for k in range(n):
                weight[i, k] = m * (work[_LOG_RATIO, i, k] / (m - 1) - math.log(total[k]))
                log_scales[i] = max(log_scales[i], weight[i, k])
            for k in range(n):
                weight[i, k] = math.exp(weight[i, k] - log_scales[i])


@step
def _harmonic_weights(q: float, n: int, work: Floats, log_scales: Floats) -> None:
    """KHM's `h / (sum D^(-q/2))^2`, written with u and the nearest distance."""
    u, point, gain = work[_U], work[_POINT], work[_POINT, _SPARE]
    for k in range(n):
        gain[k] = 0.0
    for i in range(len(log_scales)):
        for k in range(n):
            gain[k] += u[i, k] * work[_DISTANCE, i, k]
    for k in range(n):
        gain[k] = exp((q / 2 + 1) * log(point[_NEAREST, k])) / (point[_TOTAL, k] * gain[k] * gain[k])
    for i in range(len(log_scales)):
        log_scales[i] = 0.0
        for k in range(n):
            work[_WEIGHT, i, k] = u[i, k] * gain[k]


@step
def _harmonise(n: int, work: Floats, log_scales: Floats) -> None:
    """Divide u^m by FKHM's `(sum_j u_j^m D_i / D_j)^2`."""
    ratio, weight, gain = work[_RATIO], work[_WEIGHT], work[_POINT, _SPARE]
    for k in range(n):
        gain[k] = 0.0
    for i, log_scale in enumerate(log_scales):
        scale = math.exp(log_scale)
        for k in range(n):
            gain[k] += scale * weight[i, k] * ratio[i, k]
    for k in range(n):
        gain[k] = 1 / (gain[k] * gain[k])
    for i in range(len(log_scales)):
        for k in range(n):
            weight[i, k] *= ratio[i, k] * ratio[i, k] * gain[k]


@step
def _weigh_by_typicality(sizes: Floats, n: int, work: Floats) -> None:
    """Multiply by `size t`; a cluster's common factor cancels from its mean."""
    for i, size in enumerate(sizes):
        for k in range(n):
            work[_WEIGHT, i, k] *= size - work[_DISTANCE, i, k]


@step
def _add_products(weight: Floats, x: Floats, n: int, scale: float, sums: Floats) -> None:
    """sums += scale * (x @ weight) for the first len(sums) rows of x, four to a pass."""
    last = len(sums) - 1
    for j in range(0, last + 1, 4):
        j1, j2, j3 = min(j + 1, last), min(j + 2, last), min(j + 3, last)
        s0 = s1 = s2 = s3 = 0.0
        for k in range(n):
            s0 += weight[k] * x[j, k]
            s1 += weight[k] * x[j1, k]
            s2 += weight[k] * x[j2, k]
            s3 += weight[k] * x[j3, k]
        for offset, value in enumerate((s0, s1, s2, s3)):
            if j + offset <= last:
                sums[j + offset] += scale * value


@step
def _add_moments(weight: Floats, x: Floats, n: int, scale: float, spare: Floats, moments: Floats) -> None:
    """The lower triangle of the weighted products of x's rows. The row of ones gives the plain sums."""
    for j in range(len(moments)):
        for k in range(n):
            spare[k] = weight[k] * x[j, k]
        _add_products(spare, x, n, scale, moments[j, : j + 1])


@step
def _gather(metric: int, x: Floats, n: int, work: Floats, log_scales: Floats, moments: Floats) -> None:
    """Add a tile to the moments under u^m: each cluster's own, or for NDCM those of all clusters together."""
    weight, spare, pooled = work[_WEIGHT], work[_POINT, _SPARE], work[_POINT, _NOISE]
    if metric == Metric.SCATTER:
        for i, log_scale in enumerate(log_scales):
            _add_moments(weight[i], x, n, math.exp(log_scale), spare, moments[i])
    elif metric == Metric.DISCRIMINANT:
        for k in range(n):
            pooled[k] = 0.0
        for i, log_scale in enumerate(log_scales):
            scale = math.exp(log_scale)
            for k in range(n):
                pooled[k] += scale * weight[i, k]
        _add_moments(pooled, x, n, 1.0, spare, moments[0])


@step
def _add_to_centres(
    x: Floats, n: int, weight: Floats, log_scales: Floats, sums: Floats, logs: Floats
) -> None:
    """Add a tile to each cluster's weighted sums, which are kept on the largest scale met so far."""
    for i, log_scale in enumerate(log_scales):
        if log_scale > logs[i]:
            for j in range(sums.shape[1]):
                sums[i, j] *= math.exp(logs[i] - log_scale)
            logs[i] = log_scale
        _add_products(weight[i], x, n, math.exp(log_scale - logs[i]), sums[i])


@step
def _weigh(
    rule: int, metric: int, m: float, x: Floats, n: int, work: Floats, scales: Floats, moments: Floats
) -> None:
    """From memberships to the weights that move the centres, gathering the moments on the way."""
    if rule == Rule.HARMONIC:
        _harmonic_weights(m, n, work, scales)
        return
    _fuzzy_weights(m, n, work, scales)
    _gather(metric, x, n, work, scales, moments)
    if rule == Rule.FUZZY_HARMONIC:
        _harmonise(n, work, scales)


@inner
def _product(left: Floats, right: Floats) -> Floats:
    out = np.empty((len(left), right.shape[1]))
    transform(left, right, right.shape[1], out)
    return out


@inner
def _whiten(matrix: Floats, spread: float, floor: float, out: Floats) -> float:
    """out'out = the inverse of a symmetric matrix, given by its lower triangle.

    Eigenvalues are first raised to `spread` of the largest, and to `floor`. Returns their geometric mean.
    """
    values, vectors = np.linalg.eigh(matrix)
    mean_log = 0.0
    for j in range(len(values)):
        value = max(values[j], values[-1] * spread, floor)
        mean_log += math.log(value) / len(values)
        for column in range(len(values)):
            out[j, column] = vectors[column, j] / math.sqrt(value)
    return math.exp(mean_log)


@inner
def _refresh_scatter(
    moments: Floats, centres: Floats, sigma2: float, transforms: Floats, sizes: Floats
) -> None:
    """GK's distance as a transform for each cluster: `sqrt(rho) S^(-1/2)`."""
    d = centres.shape[1]
    scatter = np.zeros((d, d))
    for i, v in enumerate(centres):
        sums, mass = moments[i, d], moments[i, d, d]
        for a in range(d):
            for b in range(a + 1):
                about_centre = moments[i, a, b] - v[a] * sums[b] - v[b] * sums[a] + mass * v[a] * v[b]
                scatter[a, b] = about_centre / mass if mass else 0.0
        rho = _whiten(scatter, 1e-6, _FLOOR * sigma2, transforms[i])
        sizes[i] = rho / sigma2
        for a in range(d):
            for b in range(d):
                transforms[i, a, b] *= math.sqrt(rho)


@inner
def _refresh_projection(moments: Floats, centres: Floats, masses: Floats, psi: Floats) -> None:
    """NDCM's unit-length discriminant directions, as rows. The points are centred, so xbar is zero."""
    c, d = centres.shape
    total, whitener, between = np.zeros((d, d)), np.empty((d, d)), np.zeros((d, d))
    trace = 0.0
    for a in range(d):
        copy(moments[a], a + 1, total[a])
        trace += moments[a, a]
    for a in range(d):
        total[a, a] += 1e-9 * trace / d
    _whiten(total, 1e-15, 1e-300, whitener)
    whitened = _product(whitener, centres.T.copy())
    for a in range(d):
        for b in range(a + 1):
            for i in range(c):
                between[a, b] += masses[i] * whitened[a, i] * whitened[b, i]
    vectors = np.linalg.eigh(between)[1].T
    for row in range(len(psi)):
        transform(vectors[d - 1 - row : d - row], whitener, d, psi[row : row + 1])
        length = 0.0
        for a in range(d):
            length = math.hypot(length, psi[row, a])
        for a in range(d):
            psi[row, a] /= length


@step
def _projected_variance(psi: Floats, covariance: Floats) -> float:
    variance = 0.0
    for row in range(len(psi)):
        for a in range(psi.shape[1]):
            for b in range(a + 1):
                variance += (1 if a == b else 2) * psi[row, a] * covariance[a, b] * psi[row, b]
    return variance


@step
def _aim(transforms: Floats, centres: Floats, targets: Floats) -> None:
    """The centres after their transforms."""
    for i in range(len(centres)):
        for row in range(targets.shape[1]):
            targets[i, row] = 0.0 if len(transforms) else centres[i, row]
            for j in range(centres.shape[1] if len(transforms) else 0):
                targets[i, row] += transforms[min(i, len(transforms) - 1), row, j] * centres[i, j]


@step
def _move(sums: Floats, stride: float, centres: Floats) -> float:
    """Move each centre to its weighted mean, unless it has no weight. Returns the longest move, squared."""
    longest, d = 0.0, centres.shape[1]
    for i in range(len(centres)):
        length = 0.0
        for j in range(d if sums[i, d] > 0 else 0):
            change = stride * (sums[i, j] / sums[i, d] - centres[i, j])
            centres[i, j] += change
            length += change * change
        longest = max(longest, length)
    return longest


@step
def _fill(array: Any, value: float) -> None:
    for k in range(array.size):
        array.flat[k] = value


@kernel
def to_tiles(x: Floats) -> tuple[Floats, Floats, float]:
    """Rows x (n, d) as centred tiles (tiles, d + 1, width) whose last row is ones; their mean; and sigma2."""
    count, d = x.shape
    mean, sigma2 = np.zeros(d), 0.0
    for k in range(count):
        for j in range(d):
            mean[j] += x[k, j] - x[0, j]
    for j in range(d):
        mean[j] = x[0, j] + mean[j] / count
    tiles = np.empty((-(-count // TILE), d + 1, min(TILE, count)))
    for k in range(count):
        for j in range(d):
            tiles[k // TILE, j, k % TILE] = x[k, j] - mean[j]
            sigma2 += (x[k, j] - mean[j]) ** 2
        tiles[k // TILE, d, k % TILE] = 1.0
    return tiles, mean, sigma2 / count


@kernel
def iterate(
    tiles: Floats, count: int, sigma2: float, plan: Plan, centres: Floats, max_iter: int, tol: float
) -> tuple[int, bool, float, Floats, Floats, Floats]:
    """Move the centres (c, d) in place, with one pass over the points for each iteration.

    Returns the iterations done, whether they converged, and the state that `assign` takes:
    sigma2, transforms, targets and sizes.
    """
    (c, d), width = centres.shape, tiles.shape[2]
    metrics = c if plan.metric == Metric.SCATTER else 1 if plan.metric == Metric.DISCRIMINANT else 0
    rank = max(min(c - 1, d), 1) if plan.metric == Metric.DISCRIMINANT else d
    transforms, targets, sizes = np.zeros((metrics, rank, d)), np.zeros((c, rank)), np.zeros(c)
    work, moved = np.empty((_POINT + 1, max(c, _SPARE + 1), width)), np.empty((rank, width))
    sums, logs, scales, masses = np.zeros((c, d + 1)), np.zeros(c), np.zeros(c), np.zeros(c)
    moments, covariance = np.zeros((metrics, d + 1, d + 1)), np.zeros((d, d) if metrics == 1 else (0, 0))
    spreads, spread_logs = np.zeros((c, c)), np.zeros(c)
    _fill(spread_logs, -math.inf)
    unit, done, converged = sigma2, 0, False
    # Pass 0 takes Euclidean shares at the first centres, for the methods that need a previous u.
    for done in range(0 if metrics or plan.rule == Rule.POSSIBILISTIC else 1, max_iter + 1):
        rule = plan.rule if done else Rule.FUZZY.value
        m = max(plan.m - done * plan.m_fall, LOWEST_M) if plan.m_fall else plan.m
        if done and plan.metric == Metric.SCATTER:
            _refresh_scatter(moments, centres, sigma2, transforms, sizes)
        elif done and plan.metric == Metric.DISCRIMINANT:
            _refresh_projection(moments[0], centres, masses, transforms[0])
            unit = max(_projected_variance(transforms[0], covariance), _FLOOR * sigma2)
        _aim(transforms, centres, targets)
        active, aims = (transforms, targets) if done else (transforms[:0], centres)
        _fill(sums, 0.0)
        _fill(moments, 0.0)
        _fill(logs, -math.inf)
        for index in range(len(tiles)):
            x, n = tiles[index], min(TILE, count - index * TILE)
            _distances(x, n, active, aims, unit, moved, work[_DISTANCE])
            _memberships(rule, m, sizes, plan.kappa, n, work)
            _weigh(rule, plan.metric, m, x, n, work, scales, moments)
            if rule >= Rule.POSSIBILISTIC:
                _weigh_by_typicality(sizes, n, work)
            _add_to_centres(x, n, work[_WEIGHT], scales, sums, logs)
            if not done:
                _add_to_centres(work[_DISTANCE], n, work[_WEIGHT], scales, spreads, spread_logs)
                _add_moments(x[d], x, n, 1 / count, work[_POINT, _SPARE], covariance)
        for i in range(c):
            masses[i] = sums[i, d] * math.exp(logs[i])
            if not done:
                sizes[i] = spreads[i, i] / sums[i, d]
        if done and _move(sums, plan.stride, centres) < tol * tol * sigma2:
            converged = True
            break
    _aim(transforms, centres, targets)
    return done, converged, unit, transforms, targets, sizes
