"""JCAMP-DX: brought to the standard's spelling, and then decoded by openreadout."""

import re
from collections.abc import Iterator
from contextlib import suppress

from specsort_drivers.formats.containers import Trace, read_traces
from specsort_drivers.formats.headings import references_among
from specsort_drivers.formats.numbers import number
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import IncompleteFileError, ReadError
from specsort_models.spectra import Spectra

_RECORD = re.compile(rb"##([^=\n#]{1,40})=([^\n$]*)")
_NUMERIC = {b"FIRSTX", b"LASTX", b"DELTAX", b"XFACTOR", b"YFACTOR", b"FIRSTY", b"RESOLUTION"}
_COMMA = re.compile(rb"(?<=[\d@A-Ia-i%J-Rj-r]),(?=\d)")
_SEPARATING = re.compile(rb"\.|,\d++,\d")
_TABLE = re.compile(rb"(?i)(##XY[ _-]?(?:DATA|POINTS)[^\n]*)([^#]*)")
# A line such as "1000,5, 0,300" or "1000,5;0,3", in which the commas cannot all be separators.
_PAIR_WITH_COMMAS = re.compile(rb"\s*\d+(?:,\d+)?(?:, |[;\t]) *-?\d+,\d+(?:[eE][+-]?\d+)?\s*\n")


def read(text: bytes, options: ReadOptions) -> list[Spectra]:
    text, has_commas = _standard_header(text)
    # In a table, a comma separates values or marks decimals. Only one reading gives the declared count.
    first = options.decimal == "comma" or (has_commas and options.decimal is None)
    try:
        return _read(_with_points(text) if first else text, options)
    except ReadError:
        if options.decimal is None and (other := _with_points(text)) != text:
            with suppress(ReadError):
                return _read(text if first else other, options)
        raise


def _read(text: bytes, options: ReadOptions) -> list[Spectra]:
    return read_traces(text, "file.jdx", options, _measurements)


def _measurements(traces: list[Trace]) -> list[Trace]:
    """Without lists of peaks, or the dark and the reference that a spectrum was computed from."""
    spectra = [trace for trace in traces if trace["extra"].get("kind") != "peak_table"]
    references = references_among([(trace.get("name") or "").rpartition(":")[2] for trace in spectra])
    return [trace for at, trace in enumerate(spectra) if at not in references]


def _with_points(text: bytes) -> bytes:
    def converted(table: re.Match[bytes]) -> bytes:
        return table[0] if _SEPARATING.search(table[2]) else table[1] + _COMMA.sub(b".", table[2])

    return _TABLE.sub(converted, text)


def _records(text: bytes) -> Iterator[tuple[bytes, re.Match[bytes]]]:
    for record in _RECORD.finditer(text):
        if not text[max(record.start() - 80, 0) : record.start()].rpartition(b"\n")[2].strip():
            yield record[1].upper().translate(None, b" \t-/_"), record


def _standard_header(text: bytes) -> tuple[bytes, bool]:
    """The text with its records as the standard has them, and whether it shows decimal commas."""
    pieces: list[bytes] = []
    done, open_blocks, has_commas = 0, 0, False
    for label, record in _records(text):
        open_blocks += (label == b"TITLE") - (label == b"END")
        content, standard = record[2].strip(), None
        if label in _NUMERIC and b"," in content.rstrip(b","):
            # openreadout would stop at the comma, and so take a factor of 0,001 for 0.
            written = content.decode(errors="replace")
            if (found := number(written)) is not None:
                standard, has_commas = b"##%b=%r" % (label, found), has_commas or b"." not in content
            elif label != b"RESOLUTION":
                raise ReadError(f"Its {label.decode()} is {written[:40]!r}, not a number.")
        elif label in (b"XYDATA", b"XYPOINTS") and content.upper().replace(b" ", b"") == b"(XY..XY)":
            standard = b"##XYPOINTS=(XY..XY)"
            has_commas |= bool(_PAIR_WITH_COMMAS.match(text, record.end(), record.end() + 200))
        if standard:
            pieces += text[done : record.start()], standard
            done = record.end()
    if open_blocks > 0:
        raise IncompleteFileError("It is cut off: the closing ##END= is missing.")
    return b"".join([*pieces, text[done:]]), has_commas
