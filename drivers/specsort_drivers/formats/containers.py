"""OMNIC, OPUS and PerkinElmer: decoded by openreadout, with the completeness tests that it lacks."""

import struct
from collections.abc import Callable, Mapping
from typing import Any

from numpy.typing import NDArray

from specsort_drivers.formats.binary import require, unpack
from specsort_drivers.formats.limits import MAX_AXES, MAX_POINTS, MAX_VALUES, check_limit, check_shape
from specsort_drivers.formats.marks import SIMULATED
from specsort_drivers.formats.recognition import NoSpectraError, UnreadFormatError
from specsort_drivers.formats.repeats import merge_repeats
from specsort_drivers.formats.scale import with_scale
from specsort_drivers.formats.unit_names import x_unit_in, y_unit_in
from specsort_drivers.formats.worker import unpack_in_worker
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import ReadError
from specsort_models.spectra import Spectra
from specsort_models.units import YUnit

Trace = Mapping[str, Any]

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
_LETTERS = {"A": YUnit.ABSORBANCE, "T": YUnit.TRANSMITTANCE, "R": YUnit.REFLECTANCE}
# A library's spectra keep another number in the field for the time.
_EARLIEST_YEAR = "1980"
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
    parts = read_traces(data, "file.spa", options, lambda traces: [t for t in traces if _role(t) is None])
    return [part.replace(simulated=True) for part in parts] if simulated else parts


def read_opus(data: bytes, options: ReadOptions) -> list[Spectra]:
    start, count = unpack("I4xI", data, 12)
    require(data, start + 12 * count)
    blocks = struct.iter_unpack("<4xII", data[start : start + 12 * count])
    require(data, max((offset + 4 * words for words, offset in blocks), default=0))
    return read_traces(data, "file.0", options, _opus_result)


def _opus_result(traces: list[Trace]) -> list[Trace]:
    """The ratioed spectrum, or in a file without one the single beam."""
    known = [trace for trace in traces if y_unit_in(trace["extra"].get("y_quantity", ""))]
    return sorted(known, key=lambda trace: _role(trace) != "result")[:1]


def read_perkin_elmer(data: bytes, options: ReadOptions) -> list[Spectra]:
    (size,) = unpack("2xI", data, 44)
    require(data, 50 + size)
    try:
        return read_traces(data, "file.sp", options, list)
    except ReadError as error:
        raise UnreadFormatError(
            f"It is a PerkinElmer file that cannot be read; export it as CSV or JCAMP-DX. {error}"
        ) from None


def _role(trace: Trace) -> str | None:
    role: str | None = trace["extra"].get("spectrum_role")
    return role


def read_traces(
    data: bytes, name: str, options: ReadOptions, choose: Callable[[list[Trace]], list[Trace]]
) -> list[Spectra]:
    """The spectra of the traces that `choose` picks. The name's extension tells openreadout the format."""
    found, arrays = unpack_in_worker(
        "traces", data, name=name, most_traces=MAX_AXES, most_points=MAX_POINTS, most_values=MAX_VALUES
    )
    check_limit(len(found), MAX_AXES, "different axes")
    if not (traces := choose(found)):
        raise NoSpectraError("It holds no spectrum.")
    points = max(trace["sample_count"] for trace in traces)
    check_shape(sum(trace["sweep_count"] for trace in traces), points)
    return [_spectra(trace, arrays, options) for trace in traces]


def _spectra(trace: Trace, arrays: list[NDArray[Any]], options: ReadOptions) -> Spectra:
    extra = trace["extra"]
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
    if "error" in trace:
        raise ReadError(f"It is damaged: {trace['error']}.")
    if "values" not in trace:
        raise ReadError(f"It does not hold the {trace['sample_count']} values that its header declares.")
    x, y = arrays[trace["values"] : trace["values"] + 2]
    if axis.get("irregular") and x.shape == y.shape[1:]:
        x, y = merge_repeats(x, y)
    stated = extra.get("y_quantity") or trace["channels"][-1].get("unit") or ""
    y_unit = _OMNIC_Y_UNITS.get(extra.get("y_units_code")) or with_scale(
        _LETTERS.get(stated.strip().upper()) or y_unit_in(stated), y, options
    )
    shared = {ours: extra[theirs] for theirs, ours in _METADATA.items() if extra.get(theirs)}
    if shared.get("measured_at", "9") < _EARLIEST_YEAR:
        del shared["measured_at"]
    if resolution := extra.get("resolution_cm1"):
        shared["resolution"] = f"{resolution:g} cm-1"
    metadata = [shared] * len(y)
    if len(y) > 1 and len(titles := extra.get("spectrum_titles", ())) == len(y):
        shared.pop("measured_at", None)  # the first spectrum's only
        metadata = [shared | {"name": title} for title in titles]
    elif "y_units_code" in extra and trace.get("name"):
        shared["title"] = trace["name"]
    return Spectra(x, y, x_unit=x_unit, y_unit=y_unit, metadata=metadata)
