"""Capture folders as Lumo, SpecimCUBE and the IQ write them, and bare ENVI cubes."""

import os
import re
from collections.abc import Generator, Mapping
from dataclasses import dataclass
from pathlib import Path

from specsort_drivers.exports.places import leads_elsewhere
from specsort_drivers.specim.cube import DATA_SUFFIXES, Cube, data_of, header_of, is_header
from specsort_drivers.specim.frames import AS_DELIVERED, Block, FrameInfo, Mounting
from specsort_drivers.specim.references import References, read_references, reference_files, reference_name
from specsort_models.errors import ReadError

_NO_CAPTURE = re.compile(r"T[12]_.*|.*[_ -](labels?|classes|mask)", re.IGNORECASE)
_SIDE_FOLDERS = ("metadata", "calibrations")
_LOGGED_DROPS = re.compile(rb"(\d{1,12}) dropped frames")
_LISTED_DROPS = re.compile(rb'field="frames dropped"[^>]{0,80}>\s{0,9}(\d{1,12})')


@dataclass(frozen=True)
class Capture:
    """A finished cube with what lies beside it."""

    name: str
    cube: Cube
    references: References
    dropped: int
    warnings: tuple[str, ...]

    @property
    def info(self) -> FrameInfo:
        return self.cube.info

    def blocks(self) -> Generator[Block]:
        return self.cube.blocks()


def open_capture(
    path: str | Path, mounting: Mounting = AS_DELIVERED, others: Mapping[str, Path] | None = None
) -> Capture:
    """Open a capture by its folder, its header or its data file. `others` replace its own references."""
    path = Path(path)
    if path.is_dir():
        found = find_captures(path)
        if len(found) != 1:
            names = ", ".join(str(each.relative_to(path)) for each in found[:5]) + ", ..." * (len(found) > 5)
            raise ReadError(
                f"{path} holds {len(found)} captures ({names}); name one of them."
                if found
                else f"{path} holds no capture: there is no ENVI header or .raw file in it."
            )
        path = found[0]
    cube = Cube.open(path, mounting)
    beside = {} if cube.info.reflectance_scale else references_beside(cube.path)
    references = read_references(beside | dict(others or {}), mounting).checked(cube.info)
    dropped = dropped_frames(cube.path)
    return Capture(
        cube.path.stem, cube, references, dropped, (*header_warnings(cube, dropped), *references.warnings)
    )


def find_captures(folder: Path) -> list[Path]:
    """The data file of every capture under a folder, or its header where the data are missing."""
    found: set[Path] = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        # An IQ keeps its own reflectance cube in results/, beside the counts in capture/.
        skipped = (*_SIDE_FOLDERS, "results") if "capture" in folders else _SIDE_FOLDERS
        folders[:] = [name for name in folders if name not in skipped and not name.startswith(".")]
        links = [name for name in folders if Path(parent, name).is_symlink()]
        circles = [name for name in links if not leads_elsewhere(Path(parent, name), folder)]
        folders[:] = [name for name in folders if name not in circles]
        files = filter(_names_a_capture, (Path(parent, name) for name in names))
        found |= {(is_header(path) and data_of(path)) or path for path in files}
    return sorted(found)


def _names_a_capture(path: Path) -> bool:
    # A recording that is under way may have its data but no header yet.
    if not (is_header(path) or path.suffix.casefold() == ".raw"):
        return False
    return not (path.name.startswith(".") or reference_name(path) or _NO_CAPTURE.fullmatch(path.stem))


def references_beside(data: Path) -> dict[str, Path]:
    if reference_name(data):
        return {}
    files = list(data.parent.iterdir())
    alone = {path.stem for path in files if _names_a_capture(path)} <= {data.stem, data.name}
    return reference_files(files, data.stem, alone=alone)


def dropped_frames(data: Path) -> int:
    """The frames that the recording software says it lost."""
    metadata = data.parent.parent / "metadata" / f"{data.stem}.xml"
    for path, pattern in ((data.with_suffix(".log"), _LOGGED_DROPS), (metadata, _LISTED_DROPS)):
        if path.is_file():
            with path.open("rb") as file:
                if match := pattern.search(file.read(1 << 16)):
                    return int(match[1])
    return 0


def header_warnings(cube: Cube, dropped: int) -> Generator[str]:
    errors = cube.header.fields.get("errors", "none")
    if dropped:
        yield f"{dropped} frames were dropped while {cube.path.stem} was recorded."
    if errors.casefold() not in ("none", ""):
        yield f"{cube.header.name} reports lost frames (errors = {errors[:40]})."
    if cube.header.fields.get("calibration pack") == "":
        yield f"{cube.header.name} names no calibration pack, so its wavelengths are made up."


def is_capture(path: Path) -> bool:
    """Whether a path is an ENVI cube, or a folder with one somewhere under it."""
    if path.is_dir():
        return any(is_header(found) or header_of(found) for found in find_captures(path))
    return is_header(path) or (path.suffix.casefold() in DATA_SUFFIXES and header_of(path) is not None)
