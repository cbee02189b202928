"""What a source's values mean, given its references: reflectance, counts above the dark, or as they are."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from specsort.imaging.options import CaptureOptions
from specsort_drivers.specim import Cube, FrameInfo, Frames, References
from specsort_models.camera import FlatField
from specsort_models.camera.flat_field import full_scale_of
from specsort_models.errors import DataError
from specsort_models.units import YUnit

REFLECTANCE_THRESHOLD = 0.1
_FLUORESCENCE_SHARE_OF_SCALE = 0.01


class Radiometry:
    """`some_frames` of the source show the depth of a sensor that does not state it."""

    def __init__(
        self,
        info: FrameInfo,
        references: References,
        options: CaptureOptions,
        some_frames: Frames | None = None,
    ) -> None:
        if info.wavelengths is None:
            raise DataError(
                "The capture lists no wavelengths. Name a file that does, with the wavelengths option."
            )
        self.info, self.references, self.options = info, references, options
        self.wavelengths, self._some_frames = info.wavelengths, some_frames
        dark, white, white_dark = (
            reference.frames if reference else None
            for reference in (references.dark, references.white, references.white_dark)
        )
        shape = (info.bands, info.columns)
        if white is None and info.reflectance_scale:
            white = np.full(shape, info.reflectance_scale)
        self.unit = YUnit.REFLECTANCE if white is not None else YUnit.INTENSITY if self._counts else None
        self.full_scale = info.full_scale or self._likely_full_scale()
        self.arguments: dict[str, Any] = {
            "dark": np.zeros(shape) if dark is None else dark,
            "white": white,
            "white_dark": white_dark,
            "exposure_ratio": references.exposure_ratio(info),
            "panel": options.panel,
            "full_scale": self.full_scale,
        }

    @classmethod
    def of(cls, cube: Cube, references: References, options: CaptureOptions) -> Self:
        return cls(cube.info, references, options, None if cube.info.full_scale else cube.spread(16))

    def without_white(self) -> Self:
        return type(self)(self.info, References(self.references.dark), self.options, self._some_frames)

    @cached_property
    def flat_field(self) -> FlatField:
        return FlatField(**self.arguments)

    @property
    def usual_threshold(self) -> float:
        """Plain counts have no known zero, so nothing in them is taken for background."""
        if self.unit == YUnit.REFLECTANCE:
            return REFLECTANCE_THRESHOLD
        return _FLUORESCENCE_SHARE_OF_SCALE * min(self.full_scale, 65535) if self.references.dark else 0

    def training_facts(self, threshold: float | None, *, regions: bool) -> dict[str, Any]:
        """What a model that is trained on such spectra keeps, to treat later captures alike."""
        facts = {"threshold": threshold, "background": self.options.background}
        given = {name: value for name, value in facts.items() if value is not None}
        return {"regions": regions, "dark": self.references.dark is not None, **given}

    @property
    def _counts(self) -> bool:
        return bool(self.references.present()) or self.info.dtype.kind != "f"

    def _likely_full_scale(self) -> float:
        if self.info.reflectance_scale or not self._counts:
            return np.inf
        if self.info.dtype == np.uint8:
            return 255
        seen = [reference.frames for reference in self.references.present().values()]
        return full_scale_of(np.zeros(1), *seen, *([] if self._some_frames is None else [self._some_frames]))
