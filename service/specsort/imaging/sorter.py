"""Lines in; class colours and finished objects out. Files and cameras both go through here."""

import time
from typing import Any

import numpy as np

from specsort.imaging.options import SortingOptions
from specsort.imaging.signal import REFLECTANCE_THRESHOLD, Signal
from specsort_drivers.specim import Frames
from specsort_models.camera import LineClassifier, ObjectTracker, SeenObject
from specsort_models.camera.classifier import background_class
from specsort_models.camera.doubts import find_doubt
from specsort_models.errors import DataError
from specsort_models.runtime import Model
from specsort_models.runtime.kernels import Codes
from specsort_models.spectra import Spectra
from specsort_models.units import YUnit

# Across a longer gap, what follows may be another object.
_LONGEST_GAP = 32


def needed_references(model: Model) -> frozenset[str]:
    """The kinds of reference that the model's training spectra had."""
    dark = {"dark"} if model.manifest.camera.get("dark") else set()
    return frozenset(dark if model.y_unit in (None, YUnit.INTENSITY) else dark | {"white"})


class Sorter:
    """Each object is one spectrum, named after `capture` and its place, with that place in its metadata."""

    def __init__(self, model: Model, signal: Signal, options: SortingOptions, capture: str) -> None:
        if model.y_unit == YUnit.INTENSITY:
            signal = signal.without_white()
        _check_references(model, signal)
        self._signal, self._capture = signal, capture
        facts, threshold = model.manifest.camera, options.threshold
        has_belt = facts.get("background") or background_class(model.classes, options.background)
        if threshold is None and not has_belt and "threshold" not in facts:
            # Floats that state no unit are taken to be in the model's.
            as_reflectance = signal.unit is None and model.y_unit == YUnit.REFLECTANCE
            threshold = REFLECTANCE_THRESHOLD if as_reflectance else signal.usual_threshold
        self.classifier = LineClassifier(
            model,
            signal.wavelengths,
            background=options.background,
            threshold=threshold,
            regions=options.regions,
            **signal.arguments,
        )
        self.legend = self.classifier.legend
        self._tracker = ObjectTracker(self.classifier, options.min_pixels)

    def push(self, frames: Frames) -> tuple[Codes, list[Spectra]]:
        codes = self.classifier.classify(frames).codes
        return codes, self._describe(self._tracker.push(frames, codes))

    def gap(self, missing: int, numbered: int = 0) -> list[Spectra]:
        """Lines went by unseen; `numbered` of them count towards positions, being in the recording."""
        ended = self.flush() if missing > _LONGEST_GAP else []
        self._tracker.lines += numbered
        return ended

    def flush(self) -> list[Spectra]:
        return self._describe(self._tracker.flush())

    def lines_per_second(self) -> float:
        """What one core manages with the belt full, by processor time, so that other load does not count."""
        info = self._signal.info
        frames = info.empty(8)
        frames[:] = np.linspace(0.2, 0.6, info.bands)[:, None] * min(self._signal.full_scale, 4095)
        tracker, full = ObjectTracker(self.classifier), np.ones((len(frames), info.samples), np.uint8)
        seconds = []
        for _ in range(4):
            start = time.thread_time()
            self.classifier.classify(frames)
            tracker.push(frames, full)
            seconds.append(time.thread_time() - start)
        return len(frames) / max(min(seconds), 1e-6)

    def _describe(self, objects: list[SeenObject]) -> list[Spectra]:
        return [self._spectrum(seen) for seen in objects]

    def _spectrum(self, seen: SeenObject) -> Spectra:
        signal, classifier = self._signal, self.classifier
        shares = np.round(seen.counts / seen.pixels, 4).tolist()
        facts: dict[str, Any] = {
            "capture": self._capture,
            "object": {
                "line": round(seen.line, 1),
                "sample": round(seen.sample, 1),
                "first_line": seen.first_line,
                "last_line": seen.last_line,
                "first_sample": seen.first_sample,
                "last_sample": seen.last_sample,
                "pixels": seen.pixels,
                "shares": dict(zip(self.legend[1:], shares[1:], strict=True)),
            },
            "camera": signal.training_facts(classifier.threshold, regions=True),
        }
        spectrum = Spectra(
            signal.wavelengths,
            seen.mean,
            x_unit="nm",
            y_unit=signal.unit,
            samples=[f"{self._capture[:200]} {seen.line:.0f}/{seen.sample:.0f}"],
            metadata=[facts],
            simulated=signal.info.simulated,
        )
        # Even if this model gives the mean no label, the doubt is kept for a later version that might.
        nearest = None if classifier.regions else classifier.model.classify(spectrum).nearest[0]
        doubt = find_doubt(seen.counts, self.legend, nearest)
        return spectrum.replace(metadata=[facts | {"doubt": doubt}]) if doubt else spectrum


def _check_references(model: Model, signal: Signal) -> None:
    needed = needed_references(model)
    if "white" in needed and signal.unit == YUnit.INTENSITY:
        raise DataError(
            f"The model was trained on {model.y_unit}, which needs a white reference; there is none."
        )
    if "dark" in needed and signal.unit == YUnit.INTENSITY and not signal.references.dark:
        raise DataError("The model was trained on counts above a dark reference; there is none.")
