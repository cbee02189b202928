"""A stored capture as a model sees it: which models suit it, and a picture of its classes."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image
from pydantic import BaseModel, Field

from specsort.imaging.captures import StoredCapture
from specsort.imaging.options import SortingOptions
from specsort.imaging.pictures import LegendEntry, legend_of, palette, shown_lines
from specsort.imaging.sorter import Sorter
from specsort.store.database import Database, Row
from specsort.store.models import ModelVersion, active_versions
from specsort_models.errors import SpecsortError
from specsort_models.model import Model


class Suitability(BaseModel):
    model: str
    version: int
    legend: list[LegendEntry] = []
    nearest_only: bool = Field(default=False, description="Whether pixels get their nearest class, untested.")
    problem: str | None = Field(default=None, description="Why it cannot map this capture.")


def options_for(row: Row, model: Model) -> dict[str, Any]:
    """The `SortingOptions` that a capture was taken with, without a background that is another model's."""
    options = dict(row.options)
    if (options.get("background") or "").casefold() not in map(str.casefold, model.classes):
        options.pop("background", None)
    return options


def suitabilities(
    capture: StoredCapture, database: Database, version_of: Callable[[str], ModelVersion]
) -> list[Suitability]:
    """Of each model's active version, which `version_of` gives as it judges the capture."""
    found = []
    for name, version in sorted(active_versions(database).items()):
        try:
            judge = version_of(name)
            classifier = _sorter(capture, judge.model).classifier
        except SpecsortError as error:
            found.append(Suitability(model=name, version=version, problem=str(error)))
        else:
            legend, untested = legend_of(classifier.legend), classifier.regions
            found.append(Suitability(model=name, version=judge.version, legend=legend, nearest_only=untested))
    return found


def class_picture(capture: StoredCapture, model: Model, first_line: int, lines: int) -> bytes:
    """A PNG whose values index the legend, of the same lines as the preview."""
    cube, classifier = capture.cube, _sorter(capture, model).classifier
    shown, size = shown_lines(cube, first_line, lines), cube.info.block_lines
    blocks = (
        np.concatenate([cube.read(line, line + 1) for line in shown[start : start + size]])
        for start in range(0, len(shown), size)
    )
    picture = Image.fromarray(np.concatenate([classifier.classify(frames).codes for frames in blocks]))
    picture.putpalette(palette(classifier.legend))
    file = io.BytesIO()
    picture.save(file, "PNG", compress_level=1)
    return file.getvalue()


def _sorter(capture: StoredCapture, model: Model) -> Sorter:
    options = SortingOptions.given(**options_for(capture.row, model))
    return Sorter(model, capture.radiometry, options, capture.row.name)
