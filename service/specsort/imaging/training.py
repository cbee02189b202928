"""Training spectra from captures, with sample ids that keep an object's or a capture's pixels together."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from specsort.imaging.options import CaptureOptions
from specsort.imaging.radiometry import Radiometry
from specsort.imaging.regions import Region, labelled_spectra
from specsort_drivers.specim import Capture, Cube, find_captures
from specsort_drivers.specim.label_images import labels_beside, read_label_image
from specsort_models.camera.classifier import background_class
from specsort_models.camera.objects import bridge
from specsort_models.errors import DataError
from specsort_models.runtime.legend import BACKGROUND
from specsort_models.spectra import Spectra, describe_axis

_REGIONS_FOR_MEANS = 8
# With fewer, the confidence has too little evidence to let any answer reach the usual confidence.
_CAPTURES_FOR_SPLITTING = 5
_PIXELS_PER_CLASS = 1500
_BACKGROUND_STRIPS = 6


@dataclass(frozen=True)
class _Scene:
    """References are not held, since a folder may have hundreds of them."""

    path: Path
    name: str
    regions: list[Region]
    bands: slice


def training_set(
    path: str | os.PathLike[str],
    labels: str | os.PathLike[str] | None = None,
    *,
    pixels: int | None = None,
    split_by: Literal["object", "capture"] | None = None,
    seed: int = 0,
    **options: Any,
) -> Spectra:
    """From a cube and its label image, or from a folder of captures.

    In a folder each capture has a label image NAME_labels beside it, or lies in a subfolder named after
    the class of all its objects.

    Args:
        pixels: how many single pixels to take from each region; 0 takes its mean. By default means are
            taken where every class has eight regions and none is the background.
        split_by: what validation keeps together. By default captures, where every class is in five.
        options: `CaptureOptions`.
    """
    chosen = CaptureOptions.given(**options)
    if (pixels or 0) < 0 or split_by not in (None, "object", "capture"):
        raise DataError("pixels cannot be negative, and split_by must be 'object' or 'capture'.")
    scenes = list(_scenes(Path(path), Path(labels) if labels else None, chosen))
    regions = Counter(region.label for scene in scenes for region in scene.regions)
    captures = Counter(label for scene in scenes for label in {region.label for region in scene.regions})
    background = background_class(list(regions), chosen.background)
    if pixels is None and not background and min(regions.values()) >= _REGIONS_FOR_MEANS:
        pixels = 0
    wanted = {label: -(-_PIXELS_PER_CLASS // n) if pixels is None else pixels for label, n in regions.items()}
    by_capture = split_by == "capture" if split_by else min(captures.values()) >= _CAPTURES_FOR_SPLITTING
    bands = slice(max(scene.bands.start for scene in scenes), min(scene.bands.stop for scene in scenes))
    parts = [_spectra(scene, chosen, wanted, bands, seed) for scene in scenes]
    if lost := set(regions) - set(np.concatenate([np.asarray(part.labels) for part in parts]).tolist()):
        raise DataError(
            f"Every pixel labelled {min(lost)!r} is saturated, or lies where the white reference is. "
            "Shorten the exposure, or label other pixels."
        )
    if by_capture:
        parts = [part.replace(samples=scene.name) for scene, part in zip(scenes, parts, strict=True)]
    return _joined(scenes, parts)


def _scenes(path: Path, labels: Path | None, options: CaptureOptions) -> Iterator[_Scene]:
    found = find_captures(path) if path.is_dir() and not labels else []
    for each in found or [path]:
        capture = options.open(each)
        cube, inside = capture.cube, each.relative_to(path).parts
        radiometry = Radiometry.of(cube, capture.references, options)
        if image := labels or labels_beside(cube.path):
            masks = read_label_image(image, cube.lines, cube.info.columns)
            regions = [region for label, mask in masks.items() for region in _split(label, mask, 1, options)]
        elif len(found) > 1 and len(inside) > 1 and inside[0] != "capture":
            regions = _objects(inside[0], capture, radiometry, options)
        else:
            raise DataError(
                f"{capture.name} has no labels. Give a label image, or put the captures in one "
                "subfolder for each class."
            )
        name = "/".join([*inside[:-1], capture.name]).replace(f"/capture/{capture.name}", "")
        yield _Scene(cube.path, name, regions, radiometry.flat_field.usable_bands)


def _objects(label: str, capture: Capture, radiometry: Radiometry, options: CaptureOptions) -> list[Region]:
    threshold = radiometry.usual_threshold if options.threshold is None else options.threshold
    if _is_background(label, options) or not threshold:
        mask = np.ones((capture.cube.lines, capture.info.columns), np.bool_)
    else:
        mask = _brighter_than(threshold, capture.cube, radiometry)
    if regions := _split(label, mask, options.min_pixels, options):
        return regions
    raise DataError(
        f"{capture.name} shows no object of {options.min_pixels} pixels above the threshold {threshold:g}. "
        f"Lower the threshold, remove the capture or, for a bare belt, make {label!r} the background."
    )


def _brighter_than(threshold: float, cube: Cube, radiometry: Radiometry) -> NDArray[np.bool_]:
    flat_field, rows = radiometry.flat_field, []
    bands = flat_field.usable_bands
    for block in cube.blocks():
        values, saturated = flat_field.apply(block.frames)
        rows.append((values[:, bands].mean(axis=1) >= threshold) | saturated)
    return bridge(np.concatenate(rows), flat_field.lost[bands].any(axis=0))


def _is_background(label: str, options: CaptureOptions) -> bool:
    return label.casefold() == (options.background or BACKGROUND).casefold()


def _split(label: str, mask: NDArray[np.bool_], min_pixels: int, options: CaptureOptions) -> list[Region]:
    """A mask's connected parts. The belt is all one, so it is cut into strips for validation."""
    from scipy import ndimage  # mapping and serving do without SciPy

    parts: NDArray[np.integer]
    if _is_background(label, options):
        parts = mask * (np.arange(len(mask), dtype=np.int32) * _BACKGROUND_STRIPS // len(mask) + 1)[:, None]
    else:
        parts, _ = ndimage.label(mask, np.ones((3, 3)))
    boxes = ((number, box) for number, box in enumerate(ndimage.find_objects(parts), 1) if box)
    regions = (Region(label, box[0].start, box[1].start, parts[box] == number) for number, box in boxes)
    return [region for region in regions if region.mask.sum() >= min_pixels]


def _spectra(
    scene: _Scene, options: CaptureOptions, wanted: dict[str, int], bands: slice, seed: int
) -> Spectra:
    capture = options.open(scene.path)
    radiometry = Radiometry.of(capture.cube, capture.references, options)
    pixels = [wanted[region.label] for region in scene.regions]
    return labelled_spectra(capture.cube, radiometry, scene.regions, pixels, scene.name, bands, seed)


def _joined(scenes: list[_Scene], parts: list[Spectra]) -> Spectra:
    def kind(part: Spectra) -> str:
        dark = "with" if part.metadata[0]["camera"]["dark"] else "without"
        return f"{len(part.x)} bands, {describe_axis(part.x, 'nm')}, {part.y_unit or 'values'} {dark} a dark"

    for scene, part in zip(scenes, parts, strict=True):
        if kind(part) != kind(parts[0]):
            raise DataError(
                f"The captures differ: {scenes[0].name} has {kind(parts[0])}, "
                f"but {scene.name} has {kind(part)}."
            )
    return parts[0].replace(
        **{
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in ("y", "labels", "samples")
        },
        metadata=[facts for part in parts for facts in part.metadata],
        simulated=any(part.simulated for part in parts),
    )
