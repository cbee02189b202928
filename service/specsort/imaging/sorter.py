"""Lines in; class colours and finished objects out. Files and cameras both go through here."""

import time
from typing import NamedTuple

import numpy as np

from specsort.imaging.options import SortingOptions
from specsort.imaging.radiometry import REFLECTANCE_THRESHOLD, Radiometry
from specsort.records import CameraObject
from specsort_drivers.specim import Frames
from specsort_models.camera import ObjectTracker, PixelMap, SeenObject
from specsort_models.camera.classifier import background_class
from specsort_models.errors import DataError
from specsort_models.model import Model
from specsort_models.runtime.kernels import Codes
from specsort_models.runtime.legend import FLAGS, UNUSABLE
from specsort_models.spectra import Spectra
from specsort_models.units import YUnit

# Across a longer gap, what follows may be another object.
_LONGEST_GAP = 32


def needed_references(model: Model) -> frozenset[str]:
    """The kinds of reference that the model's training spectra had."""
    dark = {"dark"} if model.manifest.camera.get("dark") else set()
    return frozenset(dark if model.y_unit in (None, YUnit.INTENSITY) else dark | {"white"})


class FoundObject(NamedTuple):
    """`mean` holds only what was measured. What the model made of the pixels is in `seen`."""

    mean: Spectra
    seen: CameraObject


class Sorter:
    """Each object is one spectrum, named after `capture` and its place, with that place in its metadata."""

    def __init__(self, model: Model, radiometry: Radiometry, options: SortingOptions, capture: str) -> None:
        if model.y_unit == YUnit.INTENSITY:
            radiometry = radiometry.without_white()
        _check_references(model, radiometry)
        self.model, self._radiometry, self._capture = model, radiometry, capture
        facts, threshold = model.manifest.camera, options.threshold
        has_belt = facts.get("background") or background_class(model.classes, options.background)
        if threshold is None and not has_belt and "threshold" not in facts:
            # Floats that state no unit are taken to be in the model's.
            as_reflectance = radiometry.unit is None and model.y_unit == YUnit.REFLECTANCE
            threshold = REFLECTANCE_THRESHOLD if as_reflectance else radiometry.usual_threshold
        self.classifier = model.for_camera(
            radiometry.wavelengths,
            background=options.background,
            threshold=threshold,
            regions=options.regions,
            **radiometry.arguments,
        )
        self.legend = self.classifier.legend
        self._tracker = ObjectTracker(self.classifier, options.min_pixels)

    @property
    def warnings(self) -> list[str]:
        if not (self.classifier.regions and self.model.classes) or len(self.legend) > len(FLAGS) + 2:
            return []
        return [
            "The model has one class and was trained on means, so every object has that colour in the map. "
            "Go by the objects' verdicts, or train on single pixels."
        ]

    @property
    def lines(self) -> int:
        """The number of the next line."""
        return self._tracker.lines

    def push(self, frames: Frames) -> tuple[Codes, list[FoundObject]]:
        pixels, found = self.push_pixels(frames)
        return pixels.codes, found

    def push_pixels(self, frames: Frames) -> tuple[PixelMap, list[FoundObject]]:
        pixels = self.classifier.classify(frames)
        return pixels, self._describe(self._tracker.push(frames, pixels.codes))

    def gap(self, missing: int, numbered: int = 0) -> list[FoundObject]:
        """Lines went by unseen; `numbered` of them count towards positions, being in the recording."""
        ended = self.flush() if missing > _LONGEST_GAP else []
        self._tracker.lines += numbered
        return ended

    def flush(self) -> list[FoundObject]:
        return self._describe(self._tracker.flush())

    def lines_per_second(self) -> float:
        """What one core manages with the belt full, by processor time, so that other load does not count."""
        info = self._radiometry.info
        frames = info.empty(8)
        frames[:] = np.linspace(0.2, 0.6, info.bands)[:, None] * min(self._radiometry.full_scale, 4095)
        tracker, full = ObjectTracker(self.classifier), np.ones((len(frames), info.columns), np.uint8)
        seconds = []
        for _ in range(4):
            start = time.thread_time()
            self.classifier.classify(frames)
            tracker.push(frames, full)
            seconds.append(time.thread_time() - start)
        return len(frames) / max(min(seconds), 1e-6)

    def _describe(self, objects: list[SeenObject]) -> list[FoundObject]:
        return [self._found(seen) for seen in objects]

    def _found(self, found: SeenObject) -> FoundObject:
        radiometry, classifier = self._radiometry, self.classifier
        shares = dict(
            zip(self.legend[1:], np.round(found.counts[1:] / found.pixels, 4).tolist(), strict=True)
        )
        seen = CameraObject(
            line=round(found.line, 1),
            sample=round(found.column, 1),
            first_line=found.first_line,
            last_line=found.last_line,
            first_sample=found.first_column,
            last_sample=found.last_column,
            pixels=found.pixels,
            shares={flag: shares[flag] for flag in UNUSABLE},
        )
        camera = radiometry.training_facts(classifier.threshold, regions=True)
        mean = Spectra(
            radiometry.wavelengths,
            found.mean,
            x_unit="nm",
            y_unit=radiometry.unit,
            samples=[f"{self._capture[:200]} {found.line:.0f}/{found.column:.0f}"],
            metadata=[{"capture": self._capture, "object": seen, "camera": camera}],
            simulated=radiometry.info.simulated,
        )
        return FoundObject(mean, {**seen, "shares": shares, "voted": not classifier.regions})


def _check_references(model: Model, radiometry: Radiometry) -> None:
    needed = needed_references(model)
    if "white" in needed and radiometry.unit == YUnit.INTENSITY:
        raise DataError(
            f"The model was trained on {model.y_unit}, which needs a white reference; there is none."
        )
    if "dark" in needed and radiometry.unit == YUnit.INTENSITY and not radiometry.references.dark:
        raise DataError("The model was trained on counts above a dark reference; there is none.")
