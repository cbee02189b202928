"""What users can say about a rig and about sorting, in Python, on the command line and in the settings."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from specsort.settings import FilePath, check_table
from specsort_drivers.specim import Capture, Mounting, open_capture
from specsort_drivers.specim.wavelengths import read_wavelengths
from specsort_models.camera.objects import MIN_PIXELS


class CaptureOptions(BaseModel):
    """How counts become spectra, and what is background."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    # Reference files, in place of those beside a capture.
    dark: FilePath | None = None
    white: FilePath | None = None
    panel: float = Field(default=1.0, gt=0, le=1.1)
    wavelengths: FilePath | None = None
    full_scale: float | None = Field(default=None, gt=0)
    transpose: bool = False
    flip_bands: bool = False
    flip_samples: bool = False
    background: str | None = None
    threshold: float | None = Field(default=None, ge=0)
    min_pixels: int = Field(default=MIN_PIXELS, ge=1, le=10**9)

    @classmethod
    def given(cls, **options: Any) -> Self:
        """From keyword arguments, of which None means not given."""
        return check_table(cls, {k: v for k, v in options.items() if v is not None}, "Options", Path.cwd())

    def mounting(self, binning: int = 1) -> Mounting:
        listed = tuple(read_wavelengths(self.wavelengths, binning)) if self.wavelengths else None
        return Mounting(self.transpose, self.flip_bands, self.flip_samples, self.full_scale, listed)

    def reference_files(self) -> dict[str, Path]:
        return {kind: path for kind, path in (("dark", self.dark), ("white", self.white)) if path}

    def open(self, path: str | Path) -> Capture:
        return open_capture(path, self.mounting(), self.reference_files())


class SortingOptions(CaptureOptions):
    # Whether the model was trained on region means; by default the model says.
    regions: bool | None = None
