"""From an upload, a file or a folder to Spectra."""

import logging
from collections.abc import Iterator
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from specsort_drivers.formats.file_names import parse_file_name
from specsort_drivers.formats.identity import identify
from specsort_drivers.formats.joining import are_twins, join
from specsort_drivers.formats.limits import MAX_FILE_BYTES, check_limit
from specsort_drivers.formats.recognition import NoSpectraError, recognise
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import DataError, IncompleteFileError, LimitError, ReadError
from specsort_models.spectra import Spectra
from specsort_models.units import NEVER_CLASSIFIED, parse_x_unit, parse_y_unit

_DEFAULTS = ReadOptions()
_log = logging.getLogger(__name__)


def read(path: str | PathLike[str], **options: Any) -> Spectra:
    """The spectra of a file, or of a folder with one subfolder for each class. See ReadOptions."""
    chosen = ReadOptions(**options)
    return identify(_joined(Path(path), chosen), chosen)


def read_labelled(path: str | PathLike[str], options: ReadOptions = _DEFAULTS) -> Spectra:
    """As `read`, but missing or doubtful classes are an error that names the option to give."""
    return identify(_joined(Path(path), options), options, need_labels=True)


def read_all(path: str | PathLike[str], options: ReadOptions = _DEFAULTS) -> list[Spectra]:
    """Everything in a file or folder, unconverted: one Spectra for each file, axis, sheet or variable."""
    return [identify(part, options) for part in _load_path(Path(path), options)]


def read_bytes(data: bytes, name: str, options: ReadOptions = _DEFAULTS) -> list[Spectra]:
    """As `read_all`, for a file's content. The name gives sample ids and starts every error message."""
    return [identify(part, options) for part in _load(data, name, "", options)]


def _joined(path: Path, options: ReadOptions) -> Spectra:
    parts = _load_path(path, options)
    for kind in ("sheet", "variable"):
        found = {
            (entry.get("folder"), entry["file"], entry.get(kind)): None
            for part in parts
            for entry in part.metadata[:1]
        }
        for (_, file), group in groupby(found, key=lambda source: source[:2]):
            if len(names := [name for *_, name in group]) > 1:
                raise ReadError(
                    f"{file}: Spectra are in {', '.join(map(repr, names))}. Choose one with --{kind}."
                )
    return join([part for part in parts if part.y_unit not in NEVER_CLASSIFIED] or parts)


def _load_path(path: Path, options: ReadOptions) -> list[Spectra]:
    if not path.is_dir():
        return _load_file(path, "", options)
    if parts := list(_load_folder(path, options)):
        return parts
    raise ReadError(f"{path}: The folder holds no spectra.")


def _load_folder(root: Path, options: ReadOptions) -> Iterator[Spectra]:
    measurements: dict[tuple[str, str], list[Spectra]] = {}
    for path in sorted(_files(root, frozenset())):
        folder = "/".join(path.relative_to(root).parts[:-1])
        try:
            parts = _load_file(path, folder, options)
        except NoSpectraError as error:
            _log.warning("Skipped %s", error)
            continue
        twins = measurements.setdefault((folder, parse_file_name(path.name).stem), [])
        twins += [part for part in parts if not any(are_twins(part, twin) for twin in twins)]
    for parts in measurements.values():
        yield from parts


def _files(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    """Follows links, since training folders are often made of them, but not in a circle."""
    if (real := folder.resolve()) in above:
        return
    for path in folder.iterdir():
        if path.is_dir() and not path.name.startswith((".", "__")):
            yield from _files(path, above | {real})
        elif path.is_file() and not parse_file_name(path.name).is_companion:
            yield path


def _load_file(path: Path, folder: str, options: ReadOptions) -> list[Spectra]:
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise LimitError(f"{path.name}: It has {size:,} bytes; the limit is {MAX_FILE_BYTES:,}.")
    return _load(path.read_bytes(), path.name, folder, options)


def _load(data: bytes, name: str, folder: str, options: ReadOptions) -> list[Spectra]:
    x_unit = parse_x_unit(options.x_unit) if options.x_unit else None
    y_unit = parse_y_unit(options.y_unit) if options.y_unit else None
    try:
        format_name, parts = _decode(data, options)
    except DataError as error:
        kind = type(error) if isinstance(error, ReadError | LimitError) else ReadError
        raise kind(f"{folder}{'/' * bool(folder)}{name}: {error}") from error.__cause__
    source = {"file": name, "format": format_name} | ({"folder": folder} if folder else {})
    if time := parse_file_name(name).time:
        source["measured_at"] = time.isoformat()
    return [
        part.replace(
            x_unit=part.x_unit or x_unit,
            y_unit=part.y_unit or y_unit,
            metadata=[{**source, **entry} for entry in part.metadata],
        )
        for part in parts
    ]


def _decode(data: bytes, options: ReadOptions) -> tuple[str, list[Spectra]]:
    if not data or data.isspace():
        raise IncompleteFileError("The file is empty.")
    check_limit(len(data), MAX_FILE_BYTES, "bytes")
    format, content = recognise(data, options)
    with np.errstate(all="ignore"):  # non-finite values are reported when they are used
        parts = format.read(content, options)
    if not parts:
        raise ReadError("It holds no spectrum.")
    for part in parts:
        if options.points is not None and len(part.x) != options.points:
            kind = IncompleteFileError if len(part.x) < options.points else ReadError
            raise kind(f"It has {len(part.x)} points, but --points asks for {options.points}.")
    return format.name, parts
