"""The two formats of Agilent MicroLab PC: native A2R and the ASP text export. Both use SPC's unit codes."""

import re
import zlib
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

import numpy as np

from specsort_drivers.formats.binary import floats, unpack
from specsort_drivers.formats.bulk_numbers import parse_plain
from specsort_drivers.formats.encoding import binary_text
from specsort_drivers.formats.limits import check_shape
from specsort_drivers.formats.marks import SIMULATED
from specsort_drivers.formats.numbers import value
from specsort_drivers.formats.spc import x_unit_of, y_unit_of
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import IncompleteFileError, ReadError
from specsort_models.spectra import Spectra
from specsort_models.units import Floats, YUnit

A2R_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001
_RECORD = re.compile(rb"\x01\0\0\0\x01\x01(...\0{5})\1", re.DOTALL)
_SERIAL_NUMBER = re.compile(rb"\x11\0\0\0([\w\0-]{17})")
_RESULT = 8
_ASP_HEADER = 6


def read_a2r(data: bytes, options: ReadOptions) -> list[Spectra]:
    if zlib.crc32(memoryview(data)[:-4]) != int.from_bytes(data[-4:], "little"):
        raise IncompleteFileError("It is cut off or damaged: its checksum does not match.")
    # What precedes the records has no known length, so they are searched for and then confirmed.
    for record in islice(_RECORD.finditer(data), 16):
        points = int.from_bytes(record[1], "little")
        trailer = record.end() + 8 * points
        if points < 2 or trailer + 84 > len(data):
            continue
        first, last, lowest, highest, x_code, y_code, days, kind = unpack("8x4d2Id4xI", data, trailer)
        check_shape(1, points)
        y = floats("f8", points, data, record.end())
        if kind == _RESULT and (np.fmin.reduce(y), np.fmax.reduce(y)) == (lowest, highest):
            metadata = _a2r_metadata(data[: record.start()], days)
            return [_spectrum(first, last, x_code, y_code, y, metadata)]
    raise ReadError("It holds no result in a known layout; export it from MicroLab as SPC or ASP.")


def _a2r_metadata(header: bytes, days: float) -> dict[str, Any]:
    start = 28 + unpack("H", header, 26)[0]
    (length,) = unpack("H", header, start)
    metadata = {"sample_id": binary_text(header[start + 2 : start + 2 + length])}
    if serial := _SERIAL_NUMBER.search(header, start + length):
        metadata["serial_number"] = binary_text(serial[1])
    with suppress(OverflowError, ValueError):
        metadata["measured_at"] = (A2R_EPOCH + timedelta(days=days)).isoformat(timespec="seconds")
    return metadata


def read_asp(text: bytes, options: ReadOptions) -> list[Spectra]:
    lines = text.split()
    points = int(lines[0])
    check_shape(1, points)
    if len(lines) < points + _ASP_HEADER:
        raise IncompleteFileError(
            f"It is cut off: it has {max(len(lines) - _ASP_HEADER, 0)} of {points} values."
        )
    if len(lines) > points + _ASP_HEADER:
        raise ReadError(f"It has {len(lines) - _ASP_HEADER} values, but its first line says {points}.")
    if not text[-1:].isspace() and _digits(lines[-1]) < max(map(_digits, lines[-200:])):
        raise IncompleteFileError(
            "It may be cut off inside its last value. If it is whole, end the last line."
        )
    numbers = _asp_numbers(lines)
    if not np.isfinite(numbers[:_ASP_HEADER]).all():
        raise ReadError("Its first six lines must be numbers.")
    _, first, last, x_code, y_code, resolution = numbers[:_ASP_HEADER]
    metadata = {"resolution": f"{resolution:g} cm-1"}
    return [_spectrum(first, last, int(x_code), int(y_code), numbers[_ASP_HEADER:], metadata)]


def _digits(line: bytes) -> int:
    return len(line.upper().partition(b"E")[0].translate(None, b"-.,").lstrip(b"0"))


def _asp_numbers(lines: list[bytes]) -> Floats:
    text = b"\n".join([*lines, b""]).replace(b",", b".")
    plain, failed = parse_plain(text, np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")), "\n")
    if not len(failed):
        return plain
    numbers = [value(line.decode(errors="replace")) for line in lines]
    if None in numbers:
        wrong = numbers.index(None)
        raise ReadError(
            f"Line {wrong + 1} holds {lines[wrong][:40].decode(errors='replace')!r}, not a number."
        )
    return np.array(numbers)


def _spectrum(
    first: float, last: float, x_code: int, y_code: int, y: Floats, metadata: dict[str, Any]
) -> Spectra:
    y_unit = y_unit_of(y_code)
    return Spectra(
        np.linspace(first, last, len(y)),
        y,
        x_unit=x_unit_of(x_code),
        y_unit=YUnit.PERCENT_TRANSMITTANCE if y_unit == YUnit.TRANSMITTANCE else y_unit,
        samples=metadata.get("sample_id") or None,
        metadata=[metadata],
        simulated=metadata.get("serial_number") == SIMULATED,
    )
