"""From a sample's counts and a reference's to absorbance, with the vendor's rounding at each step."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from specsort_drivers.nirscan import tpl
from specsort_drivers.nirscan.configuration import EXPOSURES_MS, Section
from specsort_drivers.nirscan.patterns import Counts
from specsort_drivers.nirscan.scan import Scan
from specsort_models.errors import DataError
from specsort_models.spectra import Spectra
from specsort_models.units import Floats, XUnit, YUnit, convert_y


@dataclass(frozen=True)
class WidthTable:
    """The firmware's reference matrix: how much light each pattern width passes at each wavelength."""

    widths: Floats
    wavelengths: Floats
    light: Floats

    @classmethod
    def parse(cls, blob: bytes) -> Self:
        widths, wavelengths, light = np.split(np.array(tpl.REFERENCE_MATRIX.unpack(blob)), [19, 19 + 50])
        if (np.diff(widths) <= 0).any() or not (np.diff(wavelengths) > 0).all():
            raise DataError("The unit's reference matrix is damaged.")
        return cls(widths, wavelengths, light.reshape(len(widths), -1))

    def factor(self, width: int, reference_width: int, wavelengths: Floats) -> Floats:
        """Like TI's library, extend the line through the two rows at the reference's width."""
        upper = int(np.clip(np.searchsorted(self.widths, reference_width), 1, len(self.widths) - 1))
        slope = (self.light[upper] - self.light[upper - 1]) / (self.widths[upper] - self.widths[upper - 1])
        at_width, at_reference = (
            np.trunc(self.light[upper] + (w - self.widths[upper]) * slope) for w in (width, reference_width)
        )
        if (at_reference <= 0).any():
            raise DataError(f"The unit's reference matrix does not cover width {reference_width}.")
        anchors, increments = _interpolate(wavelengths, self.wavelengths, at_width / at_reference)
        return np.maximum(anchors + increments, 0)


def absorbance(sample: Scan, reference: Scan, widths: WidthTable | None = None) -> Floats:
    """In the order measured; NaN where the sample or the reference has no light."""
    return absorbance_of(sample.counts, reference_counts(sample, reference, widths))


def absorbance_of(counts: Counts, white: Counts | Floats) -> Floats:
    lit = (counts > 0) & (white > 0)
    ratio = np.divide(counts, white, out=np.full(len(white), np.nan), where=lit)
    return convert_y(ratio, YUnit.REFLECTANCE, YUnit.ABSORBANCE)


def reference_counts(sample: Scan, reference: Scan, widths: WidthTable | None = None) -> Floats:
    """What the reference would have read with the sample's wavelengths, pattern widths and gain."""
    same = _shape(sample) == _shape(reference)
    counts = reference.counts if same else _carried_over(sample, reference, widths)
    return np.trunc(counts * sample.raw.head.gain / reference.raw.head.gain)


def as_spectra(wavelengths: Floats, y: Floats, y_unit: YUnit, **attributes: Any) -> Spectra:
    """Close points and overlapping sections can measure a wavelength twice; such values are averaged."""
    x, positions = np.unique(wavelengths, return_inverse=True)
    mean = np.bincount(positions, y) / np.bincount(positions)
    return Spectra(x, mean, x_unit=XUnit.NANOMETRE, y_unit=y_unit, **attributes)


def _shape(scan: Scan) -> list[Section]:
    """Readings are averaged over the exposure, so it does not change the counts."""
    return [replace(section, exposure_ms=EXPOSURES_MS[0]) for section in scan.raw.configuration.sections]


def _carried_over(sample: Scan, reference: Scan, widths: WidthTable | None) -> Floats:
    white, *others = reference.raw.configuration.sections
    known, firsts = np.unique(reference.wavelengths, return_index=True)
    covered = all(white.start <= s.start and s.end <= white.end for s in sample.raw.configuration.sections)
    if others or not covered or len(known) < 2 or not reference.counts.all():
        raise DataError(
            f"The reference, {reference.raw.configuration}, cannot serve the scan, "
            f"{sample.raw.configuration}. Take a white reference with the scan's configuration."
        )
    parts = []
    for layout in sample.raw.layouts():
        anchors, increments = _interpolate(layout.wavelengths, known, reference.counts[firsts].astype(float))
        counts = np.maximum(anchors + np.trunc(increments), 0)
        if (width := layout.section.width) != white.width:
            if widths is None:
                raise DataError(
                    f"The scan's patterns are {width} pixels wide and the reference's {white.width}, and "
                    "only the instrument holds the table that relates them. Use the GUI's CSV export of "
                    "this scan, or a white reference of the same width."
                )
            counts = np.trunc(counts * widths.factor(width, white.width, layout.wavelengths))
        parts.append(counts)
    return np.concatenate(parts)


def _interpolate(x: Floats, known_x: Floats, known_y: Floats) -> tuple[Floats, Floats]:
    """The line through neighbouring points, extended at the ends, as a known value and a step from it."""
    anchor = np.minimum(np.searchsorted(known_x, x), len(known_x) - 1)
    upper = np.maximum(anchor, 1)
    fraction = (x - known_x[anchor]) / (known_x[upper] - known_x[upper - 1])
    return known_y[anchor], fraction * (known_y[upper] - known_y[upper - 1])
