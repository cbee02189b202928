"""A frozen model fitted to one camera's wavelengths and references."""

import math
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from specsort_models.camera import kernels
from specsort_models.camera.flat_field import FlatField, Frames
from specsort_models.camera.pixel_map import PixelMap, paint
from specsort_models.compiling.lanes import LANES, aligned
from specsort_models.errors import AxisError, DataError
from specsort_models.runtime.align import Resampler
from specsort_models.runtime.classification import Classification
from specsort_models.runtime.frozen import AnswerArrays, Frozen
from specsort_models.runtime.kernels import MOMENTS, SPREAD
from specsort_models.runtime.legend import BACKGROUND, FLAGS, legend_name
from specsort_models.runtime.manifest import Manifest
from specsort_models.spectra import as_floats
from specsort_models.units import XUnit, YUnit, convert_y

# Pixels per kernel call: enough to hide the calls, few enough that their results stay in cache.
_CHUNK = 8192


class LineClassifier:
    """Raw frames to classes, without a reflectance cube in between. Threads may share one.

    A model that was trained on captures knows its own `background`, `threshold` and `regions`. One that
    was trained on counts leaves the white reference aside.

    Args:
        wavelengths: of the frames' rows, in nm.
        background: the class that is no object; by default the one named so.
        threshold: pixels whose mean calibrated value is lower are background.
        regions: whether the model was trained on means of many pixels. Single pixels are noisier than
            anything such a model has seen, so their `codes` are then the nearest class, ungated.
        dtype: the precision of the arithmetic.
        correction: `dark`, `white` and these options are those of `FlatField`.
    """

    def __init__(
        self,
        manifest: Manifest,
        frozen: Frozen,
        wavelengths: ArrayLike,
        dark: ArrayLike,
        white: ArrayLike | None = None,
        *,
        background: str | None = None,
        threshold: float | None = None,
        regions: bool | None = None,
        dtype: DTypeLike = np.float32,
        **correction: Any,
    ) -> None:
        facts = manifest.camera
        self._manifest, self._dtype = manifest, np.dtype(dtype)
        if manifest.y_unit == YUnit.INTENSITY:
            dark, white = dark if facts.get("dark", True) else np.zeros_like(dark), None
        self.flat_field = FlatField(dark, white, **correction)
        self.y_unit = YUnit.REFLECTANCE if white is not None else manifest.y_unit
        self.wavelengths = _checked_wavelengths(wavelengths, self.flat_field.bands)
        self.regions = bool(facts.get("regions")) if regions is None else regions
        self.background = background_class(manifest.classes, background or _text(facts.get("background")))
        self.threshold = _number(facts.get("threshold")) if threshold is None else threshold
        classes = manifest.classes or ["measured"]
        named = [name for name in classes if name != self.background]
        self.legend = (BACKGROUND, *map(legend_name, named), *FLAGS)
        colours = [0 if name == self.background else named.index(name) + 1 for name in classes]
        self._colours = np.array([*colours, *range(len(named) + 1, len(self.legend))], np.uint8)
        self._frozen = frozen.astype(self._dtype)
        self._route, self._move, self._rows = self._plan_route(), self._plan_move(), self._plan_rows()
        fit = self._frozen.fit
        self._bins = kernels.Bins(fit.edges, fit.normalised, fit.centre, _grouped(fit.whitening))
        banked, binned = (len(each.groups) * kernels.GROUP for each in (self._rows, self._bins))
        heights = MOMENTS + len(self._rows.widths), kernels.LEADING + banked, binned, 2
        # The rows of one table that hold moments, products, whitened bins and light.
        self._parts = [slice(*ends) for ends in pairwise(accumulate(heights, initial=0))]
        self.dead = self._dead_columns()

    def classify(self, frames: ArrayLike) -> PixelMap:
        """Judge (lines, bands, columns) counts; one line may be given as (bands, columns)."""
        lines, columns = self.flat_field.check(frames), self.flat_field.columns
        step = max(_CHUNK // columns, 1)
        parts = [self._judge(lines[start : start + step]) for start in range(0, max(len(lines), 1), step)]
        codes = np.concatenate([codes for codes, _ in parts]).reshape(len(lines), columns)
        answers = AnswerArrays.join([answers for _, answers in parts])
        fit, quantities = self._frozen.classes.conformity, self._frozen.quantities
        pixels = Classification(self._manifest.classes, answers, fit, outputs=quantities)
        return PixelMap(codes, self.legend, pixels)

    def _judge(self, lines: Frames) -> tuple[NDArray[np.uint8], AnswerArrays]:
        flat_field, rows, dtype = self.flat_field, self._rows, self._dtype
        table = np.empty((self._parts[-1].stop, len(lines) * flat_field.padded_columns), dtype)
        scratch = aligned(
            (4, max(flat_field.bands, len(rows.centre)) + self._move.taps.shape[1], LANES), dtype
        )
        inputs = flat_field.prepare(lines), flat_field.cells(dtype), self._route, self._move, rows, self._bins
        kernels.measure(*inputs, scratch, *(table[part] for part in self._parts))
        if flat_field.padded_columns != flat_field.columns:
            by_line = table.reshape(len(table), len(lines), flat_field.padded_columns)
            table = np.ascontiguousarray(by_line[..., : flat_field.columns]).reshape(len(table), -1)
        moments, products, whitened, light = (table[part] for part in self._parts)
        saturated = light[kernels.PEAK] >= flat_field.full_scale
        # Without a spread a spectrum is a bad scan, and gets no class.
        moments[SPREAD, saturated] = np.nan
        answers = self._frozen.conclude(
            moments, products[: len(self._frozen.bank)], whitened[: len(self._frozen.fit.whitening)]
        )
        dim = light[kernels.BRIGHTNESS] < (self.threshold or -np.inf)
        return paint(answers.code, answers.nearest, saturated, dim, self._colours, not self.regions), answers

    def _plan_route(self) -> kernels.Route:
        manifest, frozen = self._manifest, self._frozen
        taken = Resampler(
            self.wavelengths, XUnit.NANOMETRE, frozen.x, manifest.x_unit, frozen.kept, frozen.covered
        )
        used = np.concatenate([taken.left, taken.right])
        first, stop = self.flat_field.reach(used.min(), used.max() + 1)
        # Reflectance becomes another unit by a factor, or by a factor on its logarithm.
        at_one, at_e = convert_y(np.array([1, math.e]), self.y_unit, manifest.y_unit)
        weights = np.column_stack([1 - taken.share, taken.share]) * (at_one or at_e)
        as_they_are = np.array_equal(taken.left, np.arange(first, stop)) and not taken.share.any()
        left, right = taken.left - first, taken.right - first
        direct = bool(as_they_are and at_one == 1)
        return kernels.Route(first, stop, direct, not at_one, left, right, weights.astype(self._dtype))

    def _plan_move(self) -> kernels.Move:
        if each := self._frozen.standardisation:
            sensors, patterns = _grouped(each.sensors), _grouped(each.patterns)
            return kernels.Move(each.taps.T.copy(), each.offset, sensors, patterns, each.centre)
        row, rows, groups = (np.zeros((0,) * depth, self._dtype) for depth in (1, 2, 3))
        return kernels.Move(rows, row, groups, groups, row)

    def _plan_rows(self) -> kernels.Rows:
        gate, projection, bank = self._frozen.gate, self._frozen.projection, self._frozen.bank
        leading, rest = np.split(
            np.pad(bank, [(0, max(kernels.LEADING - len(bank), 0)), (0, 0)]), [kernels.LEADING]
        )
        arrays: tuple[Frames, ...] = (
            gate.slope,
            gate.centre,
            leading.T,
            _grouped(rest),
            projection.filters,
            projection.widths,
        )
        slope, *others = (np.array(array, order="C") for array in arrays)
        return kernels.Rows(slope, float(gate.fixed_scale), *others)

    def _dead_columns(self) -> NDArray[np.bool_]:
        bands = np.union1d(self._route.left, self._route.right) + self._route.first
        lost = self.flat_field.lost[bands]
        dead: NDArray[np.bool_] = lost.any(axis=0)
        if dead.all():
            worst = self.wavelengths[bands[lost.mean(axis=1) >= min(lost.mean(axis=1).max(), 0.5)]]
            raise DataError(
                f"No pixel can be calibrated: between {worst.min():.0f} and {worst.max():.0f} nm the white "
                "reference is saturated or no brighter than the dark. Take the references again, or train "
                "the model without that range."
            )
        return dead


def _grouped(rows: Frames) -> Frames:
    """Rows as (groups, points, GROUP), padded with rows of zeros."""
    padded = np.pad(rows, [(0, -len(rows) % kernels.GROUP), (0, 0)])
    return (
        padded.reshape(len(padded) // kernels.GROUP, kernels.GROUP, rows.shape[1]).transpose(0, 2, 1).copy()
    )


def background_class(classes: list[str], wanted: str | None) -> str | None:
    """The class of that name in any letter case; with no name, one called background if there is one."""
    found = next((name for name in classes if name.casefold() == (wanted or BACKGROUND).casefold()), None)
    if wanted and found is None:
        raise DataError(f"The background {wanted!r} is not one of the classes: {', '.join(classes)}.")
    return found


def _checked_wavelengths(wavelengths: ArrayLike, bands: int) -> NDArray[np.float64]:
    values = as_floats(wavelengths, "wavelengths")
    if values.shape != (bands,):
        raise AxisError(
            f"There are {values.size} wavelengths, but the references have {bands} bands. "
            "References are (bands, columns)."
        )
    if not np.isfinite(values).all() or len(np.unique(values)) < max(bands, 2):
        raise AxisError("The wavelengths must be two or more different, finite numbers.")
    return values


def _text(fact: object) -> str | None:
    return fact if isinstance(fact, str) else None


def _number(fact: object) -> float | None:
    return fact if isinstance(fact, int | float) else None
