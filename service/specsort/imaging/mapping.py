"""The class map of one capture, as files."""

import csv
import os
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from specsort.imaging import pictures
from specsort.imaging.options import SortingOptions
from specsort.imaging.quantity_maps import QuantityMaps
from specsort.imaging.radiometry import Radiometry
from specsort.imaging.sorter import FoundObject, Sorter
from specsort.spreadsheets import as_text
from specsort_drivers.specim import Capture
from specsort_drivers.specim.header import format_header
from specsort_models.model import Model, analyse, load
from specsort_models.progress import Progress
from specsort_models.results import as_columns, label_or_verdict

_ANSWER = ("verdict", "label", "nearest", "confidence")
_AMOUNT = ("", ".low", ".high", ".unit", ".in_range")
_PLACE = ("pixels", "line", "sample", "first_line", "last_line", "first_sample", "last_sample")


@dataclass(frozen=True)
class MapSummary:
    """`pixels` counts by the legend; `objects` by label or, where there is none, by verdict."""

    capture: str
    lines: int
    pixels: dict[str, int]
    objects: dict[str, int]
    simulated: bool
    warnings: list[str]
    files: list[str]


def map_capture(
    model: Model | str | os.PathLike[str],
    capture: str | os.PathLike[str],
    folder: str | os.PathLike[str] = ".",
    *,
    progress: Progress | None = None,
    **options: Any,
) -> MapSummary:
    """Write NAME_classes.hdr, .img and .png, and NAME_objects.csv. `options` are `SortingOptions`.

    A model with quantities adds NAME_quantities.hdr and .img, and a picture of each.
    Its arguments and result can be pickled, and its memory does not grow with the capture's length.
    """
    chosen, folder = SortingOptions.given(**options), Path(folder)
    opened = chosen.open(Path(capture))
    model = model if isinstance(model, Model) else load(model)
    sorter = Sorter(model, Radiometry.of(opened.cube, opened.references, chosen), chosen, opened.name)
    simulated = opened.info.simulated or model.simulated
    folder.mkdir(parents=True, exist_ok=True)
    # An earlier map is replaced only by a whole one.
    with tempfile.TemporaryDirectory(prefix=".map", dir=folder) as drafts:
        stem = str(Path(drafts, opened.name))
        pixels, objects = _write(sorter, opened, stem, simulated, progress or (lambda *_: None))
        files = [str(draft.replace(folder / draft.name)) for draft in sorted(Path(drafts).iterdir())]
    warnings = [*opened.warnings, *sorter.warnings, *_hints(sorter, pixels)]
    counted = dict(zip(sorter.legend, pixels, strict=True))
    return MapSummary(opened.name, opened.cube.lines, counted, dict(objects), simulated, warnings, files)


def _write(
    sorter: Sorter, capture: Capture, stem: str, simulated: bool, progress: Progress
) -> tuple[list[int], Counter[str]]:
    legend, lines = sorter.legend, capture.cube.lines
    step, shown, done = pictures.thinning(lines), [], 0
    pixels, objects = np.zeros(len(legend), np.int64), Counter[str]()
    maps = QuantityMaps(sorter.model.manifest.quantities, stem, step)
    amounts = [f"quantities.{name}{part}" for name in sorter.model.quantities for part in _AMOUNT]
    with (
        Path(f"{stem}_classes.img").open("wb") as image,
        Path(f"{stem}_objects.csv").open("w", newline="", encoding="utf-8-sig") as file,
    ):
        table = csv.writer(file)
        named = (f"share {name}" for name in legend[1:])
        table.writerow(map(as_text, ["object", *_ANSWER, *amounts, *_PLACE, *named, "simulated", "reason"]))

        def tabulate(found: list[FoundObject]) -> None:
            for mean, seen in found:
                [answer] = analyse(mean, sorter.model, [seen["shares"]] if seen["voted"] else [])
                objects[label_or_verdict(answer)] += 1
                row = [
                    objects.total(),
                    *map(as_columns(answer, []).get, [*_ANSWER, *amounts]),
                    *map(seen.get, _PLACE),
                    *seen["shares"].values(),
                ]
                table.writerow(map(as_text, [*row, simulated, answer["reason"]]))

        for block in capture.blocks():
            judged, found = sorter.push_pixels(block.frames)
            codes = judged.codes
            maps.add(judged.quantities)
            image.write(codes.data)
            tabulate(found)
            pixels += np.bincount(codes.reshape(-1), minlength=len(legend))
            if len(picked := codes[-done % step :: step]):
                shown.append(picked.copy())
            done += len(codes)
            progress(done, lines, "Classifying")
        tabulate(sorter.flush())
    fields = {
        "file type": "ENVI Classification",
        "classes": len(legend),
        "class names": legend,
        "class lookup": list(pictures.palette(legend)),
        "simulated": 1 if simulated else None,
    }
    shape = (lines, 1, capture.info.columns)
    Path(f"{stem}_classes.hdr").write_bytes(format_header(shape, np.dtype(np.uint8), fields))
    notes = [
        f"Objects: {objects.total()}",
        *[f"One line in {step} is shown"] * (step > 1),
        *["SIMULATED"] * simulated,
    ]
    shares = (pixels / pixels.sum()).tolist()
    pictures.save_class_map(Path(f"{stem}_classes.png"), np.concatenate(shown), legend, shares, notes)
    maps.finish(notes, simulated)
    return pixels.tolist(), objects


def _hints(sorter: Sorter, pixels: list[int]) -> list[str]:
    *_, unknown, saturated, _ = pixels
    foreground, hints = sum(pixels[1:]), []
    if not foreground:
        hints.append("Every pixel is background. If the sample is dark, lower the threshold.")
    if saturated > 0.05 * foreground:
        hints.append(f"{saturated / foreground:.0%} of the pixels are saturated. Is full_scale right?")
    if unknown > 0.15 * foreground and not sorter.model.manifest.camera:
        hints.append(
            "Many pixels are unknown. If the model was trained on region means, set the regions option."
        )
    return hints
