"""One spectrum of one sample: several scans, an outlying one dropped, the rest averaged."""

import io
import re
import zipfile
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np

from specsort_drivers.nirscan.absorbance import absorbance, as_spectra
from specsort_drivers.nirscan.device import Device
from specsort_drivers.nirscan.reference import WhiteReference
from specsort_drivers.nirscan.scan import Scan
from specsort_drivers.nirscan.settings import Settings
from specsort_models.errors import DataError
from specsort_models.spectra import Spectra
from specsort_models.units import Floats, YUnit

_OUTLYING = 3.0


@dataclass(frozen=True)
class Measurement:
    """`spectrum` is in absorbance. `scans` has every scan taken, a dropped one too."""

    spectrum: Spectra
    scans: list[Scan]
    reference: Scan
    taken_at: datetime

    def dat_files(self) -> dict[str, bytes]:
        """Each scan with the reference, as the vendors' GUIs save it, by file name."""
        numbered = enumerate(self.scans, start=1)
        return {
            f"{self._stem()}_scan{number}.dat": scan.blob + self.reference.blob for number, scan in numbered
        }

    def raw_file(self) -> tuple[str, bytes]:
        """The name and content of the one `.dat` file, or of a zip of them all."""
        files = self.dat_files()
        if len(files) == 1:
            return files.popitem()
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            for name, data in files.items():
                archive.writestr(name, data)
        return f"{self._stem()}.zip", content.getvalue()

    def _stem(self) -> str:
        serial = re.sub(r"\W", "", self.scans[0].serial)
        return f"{serial}_{self.taken_at:%Y%m%dT%H%M%S.%f}Z"


def measure(
    device: Device, settings: Settings | None = None, white: WhiteReference | None = None
) -> Measurement:
    """Measure what is on the window, against `white` or else the factory reference."""
    settings = settings or Settings()
    if white and white.scan.serial != device.identity.serial:
        raise DataError(
            f"The white reference was taken with unit {white.scan.serial}, not {device.identity.serial}."
        )
    reference = white.scan if white else device.factory_reference
    scans = [device.scan(settings) for _ in range(settings.scans)]
    taken_at = datetime.now(UTC)
    values = np.array([absorbance(scan, reference, device.width_table) for scan in scans])
    dropped = find_outlier(values)
    kept = [index for index in range(len(scans)) if index != dropped]
    metadata: dict[str, Any] = scans[kept[0]].raw.metadata() | {
        "model": device.identity.model,
        "firmware": device.identity.version,
        "measured_at": taken_at.isoformat(timespec="microseconds"),
        "scans": len(scans),
        "dropped_scan": None if dropped is None else dropped + 1,
        "reference": "white" if white else "factory",
        "reference_taken_at": white.taken_at.isoformat() if white else None,
        "reference_age_seconds": round(white.age_seconds) if white else None,
    }
    if settings.repeats:
        metadata["repeats"] = settings.repeats
    mean = values[kept].mean(axis=0)
    spectrum = as_spectra(
        scans[0].wavelengths, mean, YUnit.ABSORBANCE, metadata=[metadata], simulated=device.identity.simulated
    )
    return Measurement(spectrum, scans, reference, taken_at)


def find_outlier(values: Floats) -> int | None:
    """Of three or more scans, the one much farther from all the others than they are from each other."""
    if len(values) < 3:
        return None
    lit = np.isfinite(values)
    if len(dark := np.flatnonzero(~lit.all(axis=1))) == 1:
        return int(dark[0])
    shared = values[:, lit.all(axis=0)]
    distances = np.linalg.norm(shared[:, None] - shared, axis=2)
    suspect = int(distances.sum(axis=1).argmax())
    others = np.delete(distances, suspect, axis=1)
    spread = np.delete(others, suspect, axis=0).max()
    return suspect if others[suspect].min() > _OUTLYING * spread else None
