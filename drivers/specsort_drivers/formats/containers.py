"""OMNIC, OPUS and JCAMP-DX: decoded by openreadout, with the completeness tests that it lacks."""

import re
import struct
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import openreadout

from specsort_drivers.formats.binary import require, unpack
from specsort_drivers.formats.limits import MAX_AXES, check_limit, check_shape
from specsort_drivers.formats.marks import SIMULATED
from specsort_drivers.formats.scale import with_scale
from specsort_drivers.formats.unit_names import x_unit_in, y_unit_in
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import IncompleteFileError, ReadError
from specsort_models.spectra import Spectra
from specsort_models.units import YUnit

_Trace = Mapping[str, Any]

_OMNIC_COMMENT = 4
_OMNIC_Y_UNITS = {
    11: YUnit.PERCENT_REFLECTANCE,
    12: YUnit.LOG_INVERSE_REFLECTANCE,
    15: YUnit.SINGLE_BEAM,
    16: YUnit.PERCENT_TRANSMITTANCE,
    17: YUnit.ABSORBANCE,
    20: YUnit.KUBELKA_MUNK,
    21: YUnit.REFLECTANCE,
    23: YUnit.TRANSMITTANCE,
    31: YUnit.INTENSITY,
}
_METADATA = {
    "acquired_at": "measured_at",
    "instrument_serial": "serial_number",
    "scans": "scans",
    "sample_name": "title",
    "title": "title",
}


def read_omnic(data: bytes, options: ReadOptions) -> list[Spectra]:
    (count,) = unpack("H", data, 294)
    (directory,) = unpack(f"{16 * count}s", data, 304)
    blocks = list(struct.iter_unpack("<BxII6x", directory))
    require(data, max((offset + length for _, offset, length in blocks), default=0))
    simulated = any(
        key == _OMNIC_COMMENT and data.startswith(SIMULATED.encode(), at) for key, at, _ in blocks
    )
    parts = _read(data, "file.spa", options, lambda traces: [t for t in traces if _role(t) is None])
    return [part.replace(simulated=simulated) for part in parts]


def read_opus(data: bytes, options: ReadOptions) -> list[Spectra]:
    start, count = unpack("I4xI", data, 12)
    require(data, start + 12 * count)
    blocks = struct.iter_unpack("<4xII", data[start : start + 12 * count])
    require(data, max((offset + 4 * words for words, offset in blocks), default=0))
    return _read(data, "file.0", options, _opus_result)


def _opus_result(traces: list[_Trace]) -> list[_Trace]:
    """The ratioed spectrum, or in a file without one the single beam."""
    known = [trace for trace in traces if y_unit_in(trace["extra"].get("y_quantity", ""))]
    return sorted(known, key=lambda trace: _role(trace) != "result")[:1]


def read_jcamp(text: bytes, options: ReadOptions) -> list[Spectra]:
    opened, closed = (
        len(re.findall(rb"(?im)^[ \t]*##%b[ \t]*=" % word, text)) for word in (b"TITLE", b"END")
    )
    if closed < opened:
        raise IncompleteFileError("It is cut off: the closing ##END= is missing.")
    return _read(text, "file.jdx", options, lambda traces: [t for t in traces if not _is_peak_list(t)])


def _is_peak_list(trace: _Trace) -> bool:
    return bool(trace["extra"].get("kind") == "peak_table")


def _role(trace: _Trace) -> str | None:
    role: str | None = trace["extra"].get("spectrum_role")
    return role


def _read(
    data: bytes, name: str, options: ReadOptions, choose: Callable[[list[_Trace]], list[_Trace]]
) -> list[Spectra]:
    try:
        with openreadout.File(data, name=name) as file:
            traces = choose(list(file.traces))
            if not traces:
                raise ReadError("It holds no spectrum.")
            check_limit(len(traces), MAX_AXES, "different axes")
            points = max(trace["sample_count"] for trace in traces)
            check_shape(sum(trace["sweep_count"] for trace in traces), points)
            return [_spectra(file, trace, options) for trace in traces]
    except openreadout.OpenReadoutError as error:
        raise ReadError(f"It is damaged: {str(error).partition(' (hint')[0]}.") from error


def _spectra(file: openreadout.File, trace: _Trace, options: ReadOptions) -> Spectra:
    extra, index, points = trace["extra"], trace["index"], trace["sample_count"]
    axis = extra.get("axis", {})
    if not axis.get("irregular") and None in (axis.get("first"), axis.get("step")):
        raise ReadError("Its header does not say where the axis starts and ends.")
    x_unit = x_unit_in(f"{axis.get('quantity')} {axis.get('unit')}")
    if x_unit is None:
        if axis.get("quantity") == "points":
            raise ReadError("It holds an interferogram, not a spectrum; save the processed spectrum.")
        raise ReadError(
            f"It holds no optical spectrum: its axis is in {axis.get('unit') or 'no stated unit'}."
        )
    rows = [
        file.read_trace(index, sweep, max_samples=points + 1)[-1] for sweep in range(trace["sweep_count"])
    ]
    if any(len(row) != points for row in rows):
        raise ReadError(f"It does not hold the {points} values that its header declares.")
    y = np.array(rows)
    y_unit = _OMNIC_Y_UNITS.get(extra.get("y_units_code")) or with_scale(
        y_unit_in(extra.get("y_quantity") or trace["channels"][-1].get("unit") or ""), y, options
    )
    shared = {ours: extra[theirs] for theirs, ours in _METADATA.items() if extra.get(theirs)}
    if resolution := extra.get("resolution_cm1"):
        shared["resolution"] = f"{resolution:g} cm-1"
    metadata = [shared] * len(y)
    if len(y) > 1 and len(titles := extra.get("spectrum_titles", ())) == len(y):
        shared.pop("measured_at", None)  # the first spectrum's only
        metadata = [shared | {"name": title} for title in titles]
    elif "y_units_code" in extra and trace.get("name"):
        shared["title"] = trace["name"]
    x = np.asarray(file.trace_axis(index))
    return Spectra(x, y, x_unit=x_unit, y_unit=y_unit, metadata=metadata)
