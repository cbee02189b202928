"""The passes over a camera's counts, a panel of LANES pixels at a time.

`measure` gives what `runtime.measuring` gives for point spectra; everything after that is shared with them.
A panel's spectra stay in the first-level cache from calibration to the last product.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from specsort_models.compiling.jit import kernel, subkernel
from specsort_models.compiling.lanes import LANES, inlined, larger, like, load, prefetch, store
from specsort_models.compiling.vectormath import log
from specsort_models.runtime.kernels import LEAST_SQUARES, MEAN, MOMENTS, RESIDUAL, SCALE, SPREAD
from specsort_models.runtime.part import Ints
from specsort_models.units import Floats

Array = NDArray[Any]

# Rows of the bank multiplied at once: with two registers a row, what AVX2's sixteen hold.
GROUP = 6
# The first rows are multiplied while the deviations are made, where the processor would otherwise wait.
LEADING = 2
# The rows of `light`.
PEAK, BRIGHTNESS = range(2)


class Mends(NamedTuple):
    """`places` holds (column, band, good band below, good band above), ordered by column."""

    places: Ints
    shares: Floats


class Cells(NamedTuple):
    """`linear` is (panels, bands, gain and bias of each lane); `starts` is each panel's first mend."""

    linear: Array
    starts: Ints
    places: Ints
    shares: Floats


class Route(NamedTuple):
    """From the camera's bands `first` to `stop` onto the model's points, and into its unit.

    A point is `weights @ (bands[left], bands[right])`. A `direct` route takes the bands as they are.
    """

    first: int
    stop: int
    direct: bool
    logarithmic: bool
    left: Ints
    right: Ints
    weights: Array


class Move(NamedTuple):
    """A moved model's `Standardisation`. Other models have no `taps`.

    `taps` is (points, taps); `sensors` and `patterns` are (groups, points, GROUP).
    """

    taps: Array
    offset: Array
    sensors: Array
    patterns: Array
    centre: Array


class Rows(NamedTuple):
    """The frozen model's vectors. The bank is split into `leading` (points, LEADING) and `groups`
    (groups, points, GROUP)."""

    slope: Array
    fixed_scale: float
    centre: Array
    leading: Array
    groups: Array
    filters: Array
    widths: Ints


class Bins(NamedTuple):
    """The test of fit's bins, and its whitening as `groups` (groups, bins, GROUP)."""

    edges: Ints
    normalised: bool
    centre: Array
    groups: Array


@kernel
def calibrate(frames: Array, cells: Cells, wanted: Array, values: Array, peaks: Array) -> None:
    """Fill the panels of `values` and `peaks` that are `wanted`."""
    bands = frames.shape[1]
    tile, peak = np.empty((bands, LANES), values.dtype), np.empty((1, LANES), values.dtype)
    unweighted = np.zeros(bands, values.dtype)
    for line in range(len(frames)):
        frame, out = frames[line], values[line]
        for panel in range(len(cells.linear)):
            if not wanted[panel]:
                continue
            _calibrate(frame, cells.linear[panel], panel, 0, unweighted, tile, peak)
            if cells.starts[panel] < cells.starts[panel + 1]:
                _mend(frame, cells, panel, 0, tile, peak)
            store(peaks, line, panel * LANES, load(peak, 0, 0))
            for band in range(bands):
                store(out, band, panel * LANES, load(tile, band, 0))


@kernel
def measure(
    frames: Array,
    cells: Cells,
    route: Route,
    move: Move,
    rows: Rows,
    bins: Bins,
    scratch: Array,
    moments: Array,
    products: Array,
    whitened: Array,
    light: Array,
) -> None:
    """Fill `moments`, `products`, `whitened` and `light`, whose columns are the pixels, line after line."""
    bands, points = route.stop - route.first, len(rows.centre)
    tile, peak, spare = scratch[0, :bands], scratch[1, :1], scratch[3]
    spectra = tile if route.direct else scratch[2, :points]
    slope = rows.slope if route.direct else np.zeros(bands, scratch.dtype)
    for line in range(len(frames)):
        frame = frames[line]
        for panel in range(len(cells.linear)):
            at = line * frames.shape[2] + panel * LANES
            total, scale = _calibrate(frame, cells.linear[panel], panel, route.first, slope, tile, peak)
            store(light, BRIGHTNESS, at, total * (1 / bands))
            mended = cells.starts[panel] < cells.starts[panel + 1]
            if mended:
                _mend(frame, cells, panel, route.first, tile, peak)
            if not route.direct:
                _resample(tile, route, spectra)
            if len(move.taps):
                _standardise(spectra, move, spare)
            if mended or len(move.taps) or not route.direct:
                total, scale = _sums(spectra, rows.slope)
            store(light, PEAK, at, load(peak, 0, 0))
            mean, scale = total * (1 / points), scale + rows.fixed_scale
            for index in range(len(rows.widths)):
                squares = _filtered_squares(spectra, rows.filters[index], rows.widths[index], spare)
                store(moments, MOMENTS + index, at, squares)
            _whiten(spectra, bins, spare, whitened, at)
            squares, residual = _deviate(spectra, mean, scale, rows.centre, rows.leading, products, at)
            store(moments, MEAN, at, mean)
            store(moments, SPREAD, at, squares)
            store(moments, SCALE, at, scale)
            store(moments, RESIDUAL, at, residual)
            coming = cells.linear[(panel + 1) % len(cells.linear), route.first :]
            _multiply(rows.groups, spectra, products, at, frame, route.first, panel, coming)
    for row in range(len(moments)):
        if row == SPREAD or row >= MOMENTS:
            for pixel in range(moments.shape[1]):
                moments[row, pixel] = np.sqrt(moments[row, pixel] / moments.dtype.type(points - 1))


@inlined
def _calibrate(
    frame: Array, linear: Array, panel: int, first: int, weights: Array, tile: Array, peak: Array
) -> tuple[Any, Any]:
    """Fill the tile and its highest counts. Returns its plain and its weighted sums, which come free."""
    highest = total = weighted = like(tile, 0)
    for row in range(len(tile)):
        counts = like(tile, load(frame, first + row, panel * LANES))
        value = counts * load(linear, first + row, 0) + load(linear, first + row, LANES)
        store(tile, row, 0, value)
        highest, total, weighted = larger(counts, highest), total + value, weighted + value * weights[row]
    store(peak, 0, 0, highest)
    return total, weighted


@subkernel
def _mend(frame: Array, cells: Cells, panel: int, first: int, tile: Array, peak: Array) -> None:
    for mend in range(cells.starts[panel], cells.starts[panel + 1]):
        column, band = cells.places[mend, 0], cells.places[mend, 1] - first
        low, high, lane = cells.places[mend, 2] - first, cells.places[mend, 3] - first, column % LANES
        if not 0 <= band < len(tile):
            continue
        if low >= 0 and high < len(tile):
            tile[band, lane] = tile[low, lane] + cells.shares[mend] * (tile[high, lane] - tile[low, lane])
        if frame[first + band, column] >= peak[0, lane]:
            # A cell stuck at full scale does not saturate its pixel.
            peak[0, lane] = 0
            for row in range(first, first + len(tile)):
                if cells.linear[panel, row, lane] != 0:
                    peak[0, lane] = max(peak[0, lane], frame[row, column])


@subkernel
def _resample(tile: Array, route: Route, spectra: Array) -> None:
    if route.logarithmic:
        number, values = tile.dtype.type, tile.reshape(-1)
        for index in range(len(values)):
            values[index] = log(values[index]) if values[index] > 0 else number(np.nan)
    for point in range(len(spectra)):
        left, right = load(tile, route.left[point], 0), load(tile, route.right[point], 0)
        store(spectra, point, 0, left * route.weights[point, 0] + right * route.weights[point, 1])


@subkernel
def _standardise(spectra: Array, move: Move, spare: Array) -> None:
    points, taps = move.taps.shape
    for row in range(points + taps - 1):
        store(spare, row, 0, load(spectra, min(max(row - taps // 2, 0), points - 1), 0))
    for point in range(points):
        deviation = like(spectra, move.offset[point])
        for tap in range(taps):
            deviation = deviation + load(spare, point + tap, 0) * move.taps[point, tap]
        store(spare, point, 0, deviation)
        store(spectra, point, 0, deviation + move.centre[point])
    for group in range(len(move.sensors)):
        sensors, patterns = move.sensors[group], move.patterns[group]
        a = b = c = d = e = f = like(spectra, 0)
        for point in range(points):
            a, b, c, d, e, f = _add_products(a, b, c, d, e, f, load(spare, point, 0), sensors, point)
        for point in range(points):
            value = load(spectra, point, 0)
            for row, amount in enumerate((a, b, c, d, e, f)):
                value = value + amount * patterns[point, row]
            store(spectra, point, 0, value)


@inlined
def _sums(spectra: Array, weights: Array) -> tuple[Any, Any]:
    total = weighted = like(spectra, 0)
    for point in range(len(spectra)):
        value = load(spectra, point, 0)
        total, weighted = total + value, weighted + value * weights[point]
    return total, weighted


@inlined
def _filtered_squares(spectra: Array, window: Array, width: int, filtered: Array) -> Any:
    """The sum of squares about their mean of the spectra under `runtime.measuring.slide`."""
    points = len(spectra)
    total = squares = like(spectra, 0)
    for point in range(points):
        start = min(max(point - width // 2, 0), points - width)
        value = like(spectra, 0)
        for tap in range(width):
            value = value + load(spectra, start + tap, 0) * window[point - start, tap]
        store(filtered, point, 0, value)
        total = total + value
    mean = total * (1 / points)
    for point in range(points):
        centred = load(filtered, point, 0) - mean
        squares = squares + centred * centred
    return squares


@inlined
def _whiten(spectra: Array, bins: Bins, binned: Array, whitened: Array, at: int) -> None:
    """`runtime.measuring.whiten`, for a panel."""
    for index in range(len(bins.centre)):
        start, stop, total = bins.edges[index], bins.edges[index + 1], like(spectra, 0)
        for point in range(start, stop):
            total = total + load(spectra, point, 0)
        store(binned, index, 0, total * (1 / (stop - start)))
    factor = like(spectra, 1)
    if bins.normalised:
        squares = like(spectra, LEAST_SQUARES)
        for index in range(1, len(bins.centre)):
            step = load(binned, index, 0) - load(binned, index - 1, 0)
            squares = squares + step * step
        store(whitened, 0, at, squares)
        for pixel in range(at, at + LANES):
            whitened[0, pixel] = 1 / np.sqrt(whitened[0, pixel])
        factor = load(whitened, 0, at)
    for index in range(len(bins.centre)):
        store(binned, index, 0, load(binned, index, 0) * factor - bins.centre[index])
    for group in range(len(bins.groups)):
        weights = bins.groups[group]
        a = b = c = d = e = f = like(spectra, 0)
        for index in range(len(bins.centre)):
            a, b, c, d, e, f = _add_products(a, b, c, d, e, f, load(binned, index, 0), weights, index)
        for row, total in enumerate((a, b, c, d, e, f)):
            store(whitened, GROUP * group + row, at, total)


@inlined
def _add_products(
    a: Any, b: Any, c: Any, d: Any, e: Any, f: Any, value: Any, weights: Array, point: int
) -> Any:
    a, b, c = a + value * weights[point, 0], b + value * weights[point, 1], c + value * weights[point, 2]
    d, e, f = d + value * weights[point, 3], e + value * weights[point, 4], f + value * weights[point, 5]
    return a, b, c, d, e, f


@inlined
def _deviate(
    spectra: Array, mean: Any, scale: Any, centre: Array, leading: Array, products: Array, at: int
) -> tuple[Any, Any]:
    """Turn spectra into their deviations. Returns the sums of squares about the mean, and of those."""
    squares = residual = a = b = like(spectra, 0)
    for point in range(len(spectra)):
        centred = load(spectra, point, 0) - mean
        deviation = centred - scale * centre[point]
        store(spectra, point, 0, deviation)
        squares, residual = squares + centred * centred, residual + deviation * deviation
        a, b = a + deviation * leading[point, 0], b + deviation * leading[point, 1]
    store(products, 0, at, a)
    store(products, 1, at, b)
    return squares, residual


@inlined
def _multiply(
    groups: Array,
    deviations: Array,
    products: Array,
    at: int,
    frame: Array,
    first: int,
    panel: int,
    coming: Array,
) -> None:
    """The arithmetic leaves the memory idle, so what comes next is fetched meanwhile: a later panel's
    counts, the `coming` panel's gains and biases, and this panel's share of the next line, in order."""
    last = len(groups) - 1
    for group in range(len(groups)):
        weights = groups[group]
        a = b = c = d = e = f = like(deviations, 0)
        for point in range(len(deviations)):
            if group == 0:
                prefetch(frame, first + point, (panel + 2) * LANES)
            if group == last // 2:
                prefetch(frame, len(frame) + first, (panel * len(deviations) + point) * LANES)
                prefetch(coming, point, 0)
                prefetch(coming, point, LANES // 2)
            if group == last:
                prefetch(coming, point, LANES)
                prefetch(coming, point, LANES + LANES // 2)
            a, b, c, d, e, f = _add_products(a, b, c, d, e, f, load(deviations, point, 0), weights, point)
        for row, total in enumerate((a, b, c, d, e, f)):
            store(products, LEADING + GROUP * group + row, at, total)
