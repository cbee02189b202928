"""From counts to reflectance: `R = (S - Ds) / (W - Dw) x (tw / ts) x P`, and which cells cannot give it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from specsort_models.camera import kernels
from specsort_models.compiling.lanes import LANES, aligned
from specsort_models.errors import DataError
from specsort_models.units import Floats

Frames = NDArray[Any]

_FULL_SCALES = (4095, 16383, 65535)
# Specim's own limits: a cell is hot from a dark of 1008 counts, and a pixel is spoiled by 2% of its bands.
_HOT_SHARE_OF_SCALE = 0.18
_LONGEST_GAP = 0.02
_MOST_MENDED = 0.1
_MOST_LOST = 0.02
_NOISE_WIDTHS = 5
_LEAST_SHARE_OF_WHITE = 0.005


class FlatField:
    """References are (bands, columns), or (lines, bands, columns), which also shows their noise.

    A cell is bad where the dark is hot, or the white saturated or lost in noise. A short run of bad bands is
    interpolated from the pixel's own neighbouring bands; any other bad cell is lost, and reads NaN.

    Args:
        white: None leaves counts above the dark, as fluorescence needs.
        white_dark: a dark at the white's exposure, where that differs from the frames'.
        exposure_ratio: the white's exposure over the frames'.
        panel: the white panel's reflectance, one number or one per band.
        full_scale: the count at which the sensor saturates; by default judged from the references.
    """

    def __init__(
        self,
        dark: ArrayLike,
        white: ArrayLike | None = None,
        *,
        white_dark: ArrayLike | None = None,
        exposure_ratio: float = 1.0,
        panel: ArrayLike = 1.0,
        full_scale: float | None = None,
    ) -> None:
        darks = _as_lines(dark, "dark")
        self.bands, self.columns = shape = darks.shape[1:]
        whites = None if white is None else _as_lines(white, "white", shape)
        self.full_scale = full_scale or full_scale_of(darks, darks if whites is None else whites)
        offset = darks.mean(axis=0, dtype=np.float64)
        usual = np.median(np.nan_to_num(offset))
        self.bad = ~(offset - usual < _HOT_SHARE_OF_SCALE * self.full_scale) | ~np.isfinite(offset)
        gain = np.ones(shape)
        if whites is not None:
            under = darks if white_dark is None else _as_lines(white_dark, "white's dark", shape)
            gain = self._gain(whites, under) * _factor(exposure_ratio, panel, self.bands)
        self._mends = _plan_mends(self.bad)
        self.lost = self.bad.copy()
        self.lost[self._mends.places[:, 1], self._mends.places[:, 0]] = False
        self._gain_and_bias = np.where(self.bad, np.where(self.lost, np.nan, 0), [gain, -gain * offset])
        self._plans: dict[np.dtype[Any], kernels.Cells] = {}

    @property
    def padded_columns(self) -> int:
        return int(self.columns + -self.columns % LANES)

    @property
    def usable_bands(self) -> slice:
        """Without the ends of the range at which many columns are lost, to a weak lamp or a clipped white."""
        lost = self.lost.mean(axis=1)
        usable = np.flatnonzero(lost <= min(np.median(lost) + _MOST_LOST, 0.5))
        if len(usable) < 2:
            raise DataError("The white reference is saturated, or no brighter than the dark. Take it again.")
        return slice(usable[0], usable[-1] + 1)

    def reach(self, first: int, stop: int) -> tuple[int, int]:
        """A range of bands, widened by those from which its bad cells are mended."""
        places = self._mends.places
        inside = places[(places[:, 1] >= first) & (places[:, 1] < stop)]
        return int(inside[:, 2].min(initial=first)), int(inside[:, 3].max(initial=stop - 1)) + 1

    def apply(self, frames: ArrayLike, dtype: DTypeLike = np.float32) -> tuple[Frames, NDArray[np.bool_]]:
        """Calibrated values (lines, bands, columns), and which pixels (lines, columns) are saturated."""
        padded, cells = self.prepare(self.check(frames)), self.cells(dtype)
        values, peaks = np.empty(padded.shape, dtype), np.empty((len(padded), self.padded_columns), dtype)
        kernels.calibrate(padded, cells, np.ones(len(cells.linear), np.bool_), values, peaks)
        return values[..., : self.columns], peaks[:, : self.columns] >= self.full_scale

    def room(self) -> Frames:
        """For `fill`. Its rows are a little too long, so as not to compete for the same cache lines."""
        return aligned((self.bands + 1, self.padded_columns + LANES), np.dtype(np.float32))

    def fill(self, lines: Frames, wanted: NDArray[np.bool_], room: Frames) -> Iterator[Frames]:
        """`apply` for each checked line in turn, in the same room. Only its `wanted` columns are valid."""
        padded, cells = self.prepare(lines), self.cells(room.dtype)
        panels = np.logical_or.reduceat(wanted, np.arange(0, self.columns, LANES), axis=1)
        values, peaks = room[:-1], room[-1:]
        for line in range(len(lines)):
            kernels.calibrate(padded[line : line + 1], cells, panels[line], room[None], peaks)
            yield values

    def of_bands(self, counts: Frames, bands: list[int]) -> Floats:
        """`apply` for a picture's few bands, without mending: bad cells read 0 or NaN."""
        gain, bias = self._gain_and_bias[:, bands]
        return np.asarray(counts * gain + bias)

    def check(self, frames: ArrayLike) -> Frames:
        return _as_lines(frames, "frames", (self.bands, self.columns), least=0)

    def prepare(self, frames: Frames) -> Frames:
        """Checked frames as the kernels take them: whole panels wide, in uint16 or float32."""
        dtype = np.uint16 if np.can_cast(frames.dtype, np.uint16) else np.float32
        if self.columns == self.padded_columns:
            return np.require(frames, dtype, ["C", "W", "A", "E"])
        padded = np.zeros((len(frames), self.bands, self.padded_columns), dtype)
        padded[..., : self.columns] = frames
        return padded

    def cells(self, dtype: DTypeLike) -> kernels.Cells:
        kind = np.dtype(dtype)
        if kind not in self._plans:
            padded = np.pad(self._gain_and_bias, [(0, 0), (0, 0), (0, self.padded_columns - self.columns)])
            panels = padded.reshape(2, self.bands, -1, LANES).transpose(2, 1, 0, 3)
            linear = aligned((len(panels), self.bands, 2 * LANES), kind)
            linear[:] = panels.reshape(linear.shape)
            starts = np.searchsorted(self._mends.places[:, 0], np.arange(0, self.padded_columns + 1, LANES))
            self._plans[kind] = kernels.Cells(linear, starts, *self._mends)
        return self._plans[kind]

    def _gain(self, whites: Frames, darks: Frames) -> Floats:
        span = whites.mean(axis=0, dtype=np.float64) - darks.mean(axis=0, dtype=np.float64)
        noise = np.median(np.nan_to_num(darks[:16].std(axis=0, dtype=np.float64)))
        least = max(_NOISE_WIDTHS * noise, _LEAST_SHARE_OF_WHITE * np.median(np.nan_to_num(span)), 0)
        self.bad |= ~(span > least) | ~(whites.max(axis=0) < self.full_scale)
        return np.asarray(1 / np.where(self.bad, 1, span))


def full_scale_of(*frames: Frames) -> float:
    """Headers never state a sensor's depth, so this is the least usual one that holds these counts."""
    peak = max(np.nan_to_num(each).max() for each in frames)
    return next((scale for scale in _FULL_SCALES if peak <= scale), np.inf)


def _factor(exposure_ratio: float, panel: ArrayLike, bands: int) -> Floats:
    factor = exposure_ratio * np.asarray(panel, np.float64).reshape(-1, 1)
    if len(factor) not in (1, bands) or not (np.isfinite(factor) & (factor > 0)).all():
        raise DataError(
            "The exposure ratio and the panel's reflectance (one, or one per band) must be above 0."
        )
    return factor


def _as_lines(values: ArrayLike, name: str, shape: tuple[int, ...] | None = None, least: int = 1) -> Frames:
    lines = np.asarray(values)
    given = lines.shape
    if lines.ndim == 2:
        lines = lines[None]
    if lines.dtype.kind not in "uif" or lines.ndim != 3 or len(lines) < least or 0 in lines.shape[1:]:
        raise DataError(
            f"The {name} must be numbers, (bands, columns) or (lines, bands, columns), not {given}."
        )
    if shape and lines.shape[1:] != shape:
        raise DataError(
            f"The shape of the {name} is {given}, but the dark reference has {shape[0]} bands x "
            f"{shape[1]} columns. The order is (lines, bands, columns)."
        )
    return lines


def _plan_mends(bad: NDArray[np.bool_]) -> kernels.Mends:
    bands = len(bad)
    index = np.arange(bands)[:, None]
    below = np.maximum.accumulate(np.where(bad, -1, index))
    above = np.minimum.accumulate(np.where(bad, bands, index)[::-1])[::-1]
    short = bad & (above - below - 1 <= _LONGEST_GAP * bands)
    column, band = np.nonzero((short & (short.sum(axis=0) <= _MOST_MENDED * bands)).T)
    low, high = below[band, column], above[band, column]
    low, high = np.where(low < 0, high, low), np.where(high == bands, low, high)
    return kernels.Mends(np.column_stack([column, band, low, high]), (band - low) / np.maximum(high - low, 1))
