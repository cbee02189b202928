"""A live camera's current references, kept on disk across restarts."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from specsort_drivers.specim import Cube, FrameInfo, Reference, References
from specsort_drivers.specim.recording import write_reference
from specsort_drivers.specim.references import PREFIXES, read_references
from specsort_models.errors import InstrumentError, ReadError

Kind = Literal["dark", "white"]
_DIMMEST_WHITE, _MOST_SATURATED = 0.15, 0.02


class ReferenceFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.references = References()
        self.times: dict[Kind, str | None] = {"dark": None, "white": None}

    def load(self, info: FrameInfo, given: dict[str, Path]) -> list[str]:
        """Take those that suit the camera, and say why not the others. `given` serve until one is taken."""
        self.references, warnings = References(), []
        for kind in self.times:
            self.times[kind] = None
            if path := self._path(kind) if self._path(kind).exists() else given.get(kind):
                try:
                    found = read_references({kind: path}).checked(info)
                except ReadError as error:
                    warnings.append(str(error))
                else:
                    self._keep(kind, found.present()[kind], path)
        return warnings

    def put(self, kind: Kind, reference: Reference) -> None:
        if kind == "white":
            _check_white(reference)
        draft = self._folder / "draft.raw"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            write_reference(draft, reference)
            for suffix in (".raw", ".hdr"):
                draft.with_suffix(suffix).replace(self._path(kind).with_suffix(suffix))
        except OSError as error:
            raise InstrumentError(f"The reference cannot be saved: {error.strerror}.") from error
        self._keep(kind, reference, self._path(kind))

    def _keep(self, kind: Kind, reference: Reference, path: Path) -> None:
        self.references = replace(self.references, **{kind: reference})  # type: ignore[arg-type]
        self.times[kind] = Cube.open(path).header.fields.get("acquisition time")

    def _path(self, kind: Kind) -> Path:
        return self._folder / f"{PREFIXES[kind]}.raw"


def _check_white(white: Reference) -> None:
    if not (full_scale := white.info.full_scale):
        return
    peaks = white.frames.max(axis=0)
    if (share := float(np.mean(peaks >= full_scale))) > _MOST_SATURATED:
        raise InstrumentError(f"{share:.0%} of the white reference is saturated. Shorten the exposure.")
    if (level := float(np.median(peaks, axis=1).max())) < _DIMMEST_WHITE * full_scale:
        raise InstrumentError(
            f"The white reference reaches only {level:.0f} of {full_scale:.0f} counts. Lay the white tile "
            "under the camera, and check the lamp and the exposure."
        )
