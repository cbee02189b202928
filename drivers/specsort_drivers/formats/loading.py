"""One file's content as Spectra that know their source, before classes and samples are settled."""

import hashlib
from os import DirEntry
from pathlib import Path

import numpy as np

from specsort_drivers.formats.file_names import is_failed_scan, parse_file_name
from specsort_drivers.formats.limits import MAX_FILE_BYTES, check_limit
from specsort_drivers.formats.recognition import FailedScanError, recognise
from specsort_drivers.formats.smoothness import LEAST_SIDE, has_foreign_end, seems_turned
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import DataError, IncompleteFileError, LimitError, ReadError
from specsort_models.spectra import Spectra
from specsort_models.units import parse_x_unit, parse_y_unit


def content_of(path: Path | DirEntry[str]) -> bytes:
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise LimitError(f"{path.name}: It has {size:,} bytes; the limit is {MAX_FILE_BYTES:,}.")
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        return file.readall()


def load(
    data: bytes, name: str, options: ReadOptions, folder: str = "", *, hashed: bool = False
) -> list[Spectra]:
    """`hashed` notes the file's SHA-256, for a model's record of its sources."""
    name, folder = (text.encode(errors="replace").decode() for text in (name, folder))  # may not be Unicode
    x_unit = parse_x_unit(options.x_unit) if options.x_unit else None
    y_unit = parse_y_unit(options.y_unit) if options.y_unit else None
    try:
        format_name, parts = _decode(data, name, options)
    except DataError as error:
        kind = type(error) if isinstance(error, ReadError | LimitError) else ReadError
        raise kind(f"{folder}{'/' * bool(folder)}{name}: {error}") from error.__cause__
    source = {"file": name, "format": format_name} | ({"folder": folder} if folder else {})
    if hashed:
        source["sha256"] = hashlib.sha256(data).hexdigest()
    if time := parse_file_name(name).time:
        source["measured_at"] = time.isoformat()
    for part in parts:
        part.x_unit, part.y_unit = part.x_unit or x_unit, part.y_unit or y_unit
        part.metadata = [{**source, **entry} for entry in part.metadata]
    return parts


def _decode(data: bytes, name: str, options: ReadOptions) -> tuple[str, list[Spectra]]:
    if not data or data.isspace():
        raise IncompleteFileError("The file is empty.")
    check_limit(len(data), MAX_FILE_BYTES, "bytes")
    if is_failed_scan(name):
        raise FailedScanError(FailedScanError.ADVICE)
    format, content = recognise(data, name, options)
    with np.errstate(all="ignore"):  # non-finite values are reported when they are used
        parts = format.read(content, options)
    if not parts:
        raise ReadError("It holds no spectrum.")
    for part in parts:
        if options.points is not None and len(part.x) != options.points:
            kind = IncompleteFileError if len(part.x) < options.points else ReadError
            raise kind(f"It has {len(part.x)} points, but “points” asks for {options.points}.")
    return format.name, [_on_given_axis(part, options) for part in parts] if options.axis else parts


def _on_given_axis(part: Spectra, options: ReadOptions) -> Spectra:
    """As with the units, what the file states comes first; but numbered points are no axis."""
    if part.x[0] not in (0, 1) or (np.diff(part.x) != 1).any():
        return part
    if not options.layout and (len(part.x) < LEAST_SIDE <= len(part) or seems_turned(part.y)):
        raise ReadError("Its spectra may run down the columns. Say “layout: rows” or “layout: columns”.")
    if options.points is None and has_foreign_end(part.y):
        raise ReadError(
            "Its first or last value is far from the rest of each spectrum, like an id or a property. "
            f"Remove it or give it a heading; or, if it is a point, say “points: {len(part.x)}”."
        )
    first, last = options.axis_ends
    return part.replace(x=np.linspace(first, last, len(part.x)))
