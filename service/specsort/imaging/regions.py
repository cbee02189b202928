"""Labelled regions of a capture, and the spectra that they give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from specsort.imaging.radiometry import Radiometry
from specsort_drivers.specim import Cube
from specsort_models.errors import DataError
from specsort_models.spectra import Spectra
from specsort_models.units import Floats


@dataclass(frozen=True, eq=False)
class Region:
    """`mask` covers its bounding box, whose first line and column are `top` and `left`."""

    label: str
    top: int
    left: int
    mask: NDArray[np.bool_]
    # Regions with one sample id stay together in validation; without one, each is a sample of its own.
    sample: str | None = None

    @property
    def centre(self) -> str:
        return f"{self.top + len(self.mask) // 2}/{self.left + self.mask.shape[1] // 2}"

    def redraws(self, other: "Region") -> bool:
        """Whether they share half of the smaller and a quarter of the larger. A spot on a fruit does not."""
        top, left = max(self.top, other.top), max(self.left, other.left)
        ours, theirs = (each.mask[top - each.top :, left - each.left :] for each in (self, other))
        height, width = np.minimum(ours.shape, theirs.shape)
        if not (shared := np.count_nonzero(ours[:height, :width] & theirs[:height, :width])):
            return False
        smaller, larger = sorted(np.count_nonzero(each.mask) for each in (self, other))
        return bool(2 * shared >= smaller and 4 * shared >= larger)


def drawn_region(
    label: str, points: Sequence[tuple[float, float]], lines: int, columns: int, sample: str | None
) -> Region:
    """Inside a polygon of (column, line) points; two points are opposite corners of a rectangle."""
    corners = np.floor(points).astype(int)
    (left, top), (right, bottom) = np.maximum(corners.min(axis=0), 0), corners.max(axis=0) + 1
    width, height = int(min(right, columns) - left), int(min(bottom, lines) - top)
    if min(width, height) <= 0:
        raise DataError(f"The region {label!r} lies outside the capture's {columns} columns x {lines} lines.")
    picture = Image.new("1", (width, height), len(points) == 2)
    ImageDraw.Draw(picture).polygon((corners - (left, top)).ravel().tolist(), fill=1)
    return Region(label, int(top), int(left), np.asarray(picture), sample)


def labelled_spectra(
    cube: Cube,
    radiometry: Radiometry,
    regions: Sequence[Region],
    pixels: Sequence[int],
    name: str,
    bands: slice,
    seed: int = 0,
) -> Spectra:
    """From each region of the capture `name`, so many pixels drawn at random, or for 0 its mean.

    Saturated and dead pixels are left out, so a region may give nothing.
    """
    found = _extract(cube, radiometry, regions, pixels, bands, seed)
    rows = [(region, size) for region, (y, size) in zip(regions, found, strict=True) for _ in y]
    if not rows:
        raise DataError(f"Every labelled pixel of {name} is saturated or dead.")
    facts = radiometry.training_facts(radiometry.options.threshold, regions=not any(pixels))
    return Spectra(
        radiometry.wavelengths[bands],
        np.concatenate([y for y, _ in found]),
        x_unit="nm",
        y_unit=radiometry.unit,
        labels=[region.label for region, _ in rows],
        samples=[region.sample or f"{name} {region.centre}" for region, _ in rows],
        metadata=[{"capture": name, "region": r.centre, "pixels": size, "camera": facts} for r, size in rows],
        simulated=radiometry.info.simulated,
    )


def _extract(
    cube: Cube,
    radiometry: Radiometry,
    regions: Sequence[Region],
    pixels: Sequence[int],
    bands: slice,
    seed: int,
) -> list[tuple[Floats, int]]:
    """Each region's spectra, and the number of pixels in each of them."""
    rng = np.random.default_rng(seed)
    masks = [_thinned(region.mask, most, rng) for region, most in zip(regions, pixels, strict=True)]
    taken: list[list[Floats]] = [[np.empty((0, len(radiometry.wavelengths[bands])))] for _ in regions]
    counts = [0] * len(regions)
    for start, stop, present in _blocks(cube, regions):
        values, saturated = radiometry.flat_field.apply(cube.read(start, stop))
        usable = ~saturated & np.isfinite(values[:, bands].sum(axis=1))
        for index in present:
            region, skipped = regions[index], max(start - regions[index].top, 0)
            line, column = np.nonzero(masks[index][skipped : stop - region.top])
            line, column = line + region.top + skipped - start, column + region.left
            good = usable[line, column]
            spectra = values[line[good], bands, column[good]].astype(np.float64)
            counts[index] += len(spectra)
            taken[index].append(spectra if pixels[index] else spectra.sum(axis=0, keepdims=True))
    stacks = map(np.concatenate, taken)
    return [
        (stack, 1) if most else (stack.sum(axis=0, keepdims=True)[:count] / max(count, 1), count)
        for stack, most, count in zip(stacks, pixels, counts, strict=True)
    ]


def _thinned(mask: NDArray[np.bool_], most: int, rng: np.random.Generator) -> NDArray[np.bool_]:
    if not 0 < most < mask.sum():
        return mask
    thinned = np.zeros(mask.shape, np.bool_)
    thinned.flat[rng.choice(np.flatnonzero(mask), most, replace=False)] = True
    return thinned


def _blocks(cube: Cube, regions: Sequence[Region]) -> Iterator[tuple[int, int, list[int]]]:
    """Each range of lines that some region reaches into, with those regions' indices."""
    size, reached = cube.info.block_lines, dict[int, list[int]]()
    for index, region in enumerate(regions):
        for block in range(region.top // size, (region.top + len(region.mask) - 1) // size + 1):
            reached.setdefault(block, []).append(index)
    for block, present in sorted(reached.items()):
        yield block * size, min((block + 1) * size, cube.lines), present
