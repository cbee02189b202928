"""Dark and white references: found beside a capture, or taken from a camera."""

import re
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from specsort_drivers.specim.cube import DATA_SUFFIXES, Cube, is_header
from specsort_drivers.specim.frames import AS_DELIVERED, Camera, FrameInfo, Frames, Mounting
from specsort_models.errors import InstrumentError, ReadError

PREFIXES = {"dark": "DARKREF", "white": "WHITEREF", "white_dark": "WHITEDARKREF"}
REFERENCE_LINES = 100
_REFERENCE_NAME = re.compile(r"(dark|white|white_?dark)_?ref(?:erence)?(?:[_ -](.*))?", re.IGNORECASE)
# A camera calls a cell hot from a quarter of full scale, and a real dark is below a tenth.
_BRIGHTEST_DARK = 0.15


@dataclass(frozen=True)
class Reference:
    frames: Frames
    info: FrameInfo


@dataclass(frozen=True)
class References:
    """Any of them may be absent. `white_dark` is a dark at the white's exposure."""

    dark: Reference | None = None
    white: Reference | None = None
    white_dark: Reference | None = None
    warnings: tuple[str, ...] = ()

    def present(self) -> dict[str, Reference]:
        return {kind: reference for kind in PREFIXES if (reference := getattr(self, kind))}

    def exposure_ratio(self, info: FrameInfo) -> float:
        """The white's exposure over the sample's; 1 where either is unknown."""
        white_ms = self.white.info.exposure_ms if self.white else None
        return white_ms / info.exposure_ms if white_ms and info.exposure_ms else 1.0

    def checked(self, info: FrameInfo) -> "References":
        """These references, with warnings, if they suit frames taken as `info` says."""
        for kind, reference in self.present().items():
            _check_match(kind.replace("_", " "), reference.info, info)
        pairs = [("sample", info, self.dark)]
        if self.white:
            pairs.append(("white reference", self.white.info, self.white_dark or self.dark))
        warnings = [
            f"The {name}'s exposure is {lit.exposure_ms:g} ms, but its dark's is {dark.info.exposure_ms:g}."
            for name, lit, dark in pairs
            if dark and lit.exposure_ms and dark.info.exposure_ms
            if abs(lit.exposure_ms / dark.info.exposure_ms - 1) > 0.01
        ]
        if self.white and not self.dark:
            warnings.append("There is a white reference but no dark one, so dark areas read too bright.")
        return replace(self, warnings=tuple(warnings))


def _check_match(kind: str, reference: FrameInfo, frames: FrameInfo) -> None:
    if (reference.bands, reference.columns) != (frames.bands, frames.columns):
        raise ReadError(
            f"The {kind} reference has {reference.bands} bands x {reference.columns} columns, but the "
            f"frames have {frames.bands} x {frames.columns}. Take references with the same binning and bands."
        )
    if reference.binning and frames.binning and reference.binning != frames.binning:
        raise ReadError(
            f"The {kind} reference has binning {reference.binning}, but the frames have {frames.binning}."
        )
    if None not in (reference.window_top, frames.window_top) and reference.window_top != frames.window_top:
        raise ReadError(
            f"The {kind} reference starts at sensor row {reference.window_top}, but the frames at row "
            f"{frames.window_top}. Unless it is another camera's, OffsetY was changed, which shifts every "
            "wavelength: restore the factory's value before taking references."
        )
    if reference.wavelengths is not None and frames.wavelengths is not None:
        shift = np.abs(reference.wavelengths - frames.wavelengths).max()
        if shift > np.ptp(frames.wavelengths) / frames.bands:
            raise ReadError(f"The {kind} reference has other wavelengths than the frames, by {shift:.3g} nm.")


def reference_name(path: Path) -> tuple[str, str] | None:
    """(kind, name of its capture or '') where a file is named as a reference."""
    stem = Path(path.stem) if is_header(path) else path
    match = _REFERENCE_NAME.fullmatch(stem.stem if stem.suffix.casefold() in DATA_SUFFIXES else stem.name)
    if not match:
        return None
    kind = match[1].casefold()
    return kind if kind in PREFIXES else "white_dark", (match[2] or "").casefold()


def reference_files(files: list[Path], name: str, *, alone: bool) -> dict[str, Path]:
    """The references of the capture `name`: its own, else nameless ones.

    People rename files, so a capture that is `alone` in its folder also takes the only one of a kind.
    """
    found: dict[str, dict[str, Path]] = {}
    for path in sorted(files, key=is_header):
        if (is_header(path) or path.suffix.casefold() in DATA_SUFFIXES) and (named := reference_name(path)):
            found.setdefault(named[0], {})[named[1]] = path
    chosen = {}
    for kind, owners in found.items():
        only = next(iter(owners.values())) if alone and len(owners) == 1 else None
        if best := owners.get(name.casefold()) or owners.get("") or only:
            chosen[kind] = best
    return chosen


def read_references(files: dict[str, Path], mounting: Mounting = AS_DELIVERED) -> References:
    cubes = {kind: Cube.open(path, mounting) for kind, path in files.items()}
    read = {kind: Reference(cube.spread(4 * REFERENCE_LINES), cube.info) for kind, cube in cubes.items()}
    return References(read.get("dark"), read.get("white"), read.get("white_dark"))


def take_dark(camera: Camera, lines: int = REFERENCE_LINES) -> Reference:
    try:
        camera.set_shutter(closed=True)
        dark = take_frames(camera, lines)
    finally:
        camera.set_shutter(closed=False)
    # The shutter's position cannot be read back, so the frames have to show it.
    level = float(np.percentile(dark.frames[-1], 95))
    if camera.info.full_scale and level > _BRIGHTEST_DARK * camera.info.full_scale:
        raise InstrumentError(
            f"The dark reference reads {level:.0f} counts, so the shutter did not close. "
            "Cap the lens and take it again."
        )
    return dark


def take_frames(camera: Camera, lines: int = REFERENCE_LINES) -> Reference:
    taken: list[Frames] = []
    waits = 0
    with closing(camera.blocks()) as blocks:
        while sum(map(len, taken)) < lines:
            taken.append(next(blocks).frames)
            waits = 0 if len(taken[-1]) else waits + 1
            if waits > 100:
                raise InstrumentError("The camera sent no whole frames for the reference. Is it triggered?")
    return Reference(np.concatenate(taken)[:lines], camera.info)
