"""Results, spectra, samples and the audit trail as CSV, a page at a time."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import cast

import numpy as np
import orjson
from numpy.typing import NDArray

from specsort.errors import DroppedError
from specsort.lab.verdict import SampleView, page
from specsort.records import Event, Result
from specsort.spreadsheets import as_cells
from specsort.store import audit, logs, models
from specsort.store.database import Database
from specsort.store.history import Search, traced
from specsort.store.spectra import unpack
from specsort_drivers.formats.tables import own_export
from specsort_models.errors import LimitError
from specsort_models.results import as_columns
from specsort_models.units import Floats

MAX_COLUMNS = 250_000

# Programs may read these by position. Any other field of a result follows them.
_FIRST_COLUMNS = (
    *("created_at", "instrument", "sample", "lot", "claimed", "check", "verdict", "held", "label", "nearest"),
    *("confidence", "gate_score", "membership", "reason", "model", "model_version", "simulated"),
    *("hold_cause", "released_at", "released_by", "release_reason", "id", "spectrum_id", "sample_id"),
)
_RESULT_COLUMNS = (
    *_FIRST_COLUMNS,
    *(name for name in Result.__annotations__ if name not in (*_FIRST_COLUMNS, "hold")),
    *("file", "reclassified"),
)
_AMOUNT_PARTS = ("", ".low", ".high", ".unit", ".in_range")
_AUDIT_COLUMNS = ("created_at", "actor", "action", "subject", "reason", "details", "id")
_SAMPLE_COLUMNS = (
    *("created_at", "instrument", "sample", "lot", "claimed", "check", "verdict", "measured", "reason"),
    *("replicates", "planned", "membership_mean", "membership_sd", "gate_score_mean", "gate_score_sd"),
    *("warnings", "actor", "model", "simulated", "id", "measured_by", "reference"),
)
_REQUIRED_PARTS = (".min", ".max", ".known", ".tolerance", ".verdict")
_SAMPLES_AT_ONCE = 200
_ENTRIES_AT_ONCE = 1000


def results_csv(search: Search) -> Iterator[bytes]:
    names = models.quantity_names(search.database, search.models)
    amounts = (f"quantities.{name}{part}" for name in names for part in _AMOUNT_PARTS)
    columns = [*_RESULT_COLUMNS, *amounts]
    yield _header(columns)
    for found in search.results():
        yield _lines(map(_flat(result).get, columns) for result in traced(search.database, found))


def spectra_csv(search: Search, only_axis: str = "") -> Iterator[bytes]:
    """A row for each spectrum, and a column for each x that any of them has. A dropped one's are empty."""
    search.require_archives()  # once the reply has begun, it could only be broken off
    x, axes = np.empty(0), {}
    for axis in search.axes():
        if only_axis in ("", axis.id):
            axes[axis.id] = unpack(axis.x)
            x = np.union1d(x, axes[axis.id])
        if len(axes) > 1 and len(x) > MAX_COLUMNS:
            raise LimitError(
                f"Their axes have over {MAX_COLUMNS:,} points together; export one axis at a time."
            )
    places = {name: np.searchsorted(x, axis) for name, axis in axes.items()}

    def lines() -> Iterator[bytes]:
        yield _header([*own_export.COLUMNS, *x.tolist()])
        for found in search.spectra(DroppedError):
            chunk = []
            for result, row in found:
                if row.axis_id not in places:
                    continue
                facts = {**result, "predicted": result["label"], "x_unit": row.x_unit, "y_unit": row.y_unit}
                cells = _lines([map(facts.get, own_export.COLUMNS)]).removesuffix(b"\r\n")
                chunk.append(b"%b,%b\r\n" % (cells, _numbers(unpack(row.y), places[row.axis_id], len(x))))
            yield b"".join(chunk)

    return lines()


def audit_csv(database: Database, **wanted: str) -> Iterator[bytes]:
    yield _header(_AUDIT_COLUMNS)
    before, more = None, True
    while more:
        rows, before = logs.page(database, audit.audit, before, _ENTRIES_AT_ONCE, **wanted)
        yield _lines(map(row._asdict().get, _AUDIT_COLUMNS) for row in rows)
        more = before is not None


def samples_csv(database: Database, wanted: dict[str, str | None]) -> Iterator[bytes]:
    names = models.quantity_names(database, models.all_names(database))
    amounts = (f"quantities.{name}{part}" for name in names for part in (*_AMOUNT_PARTS, *_REQUIRED_PARTS))
    columns = [*_SAMPLE_COLUMNS, *amounts]
    yield _header(columns)
    before, more = None, True
    while more:
        found, before = page(database, before, _SAMPLES_AT_ONCE, **wanted)
        yield _lines(map(_flat_sample(sample).get, columns) for sample in found)
        more = before is not None


def event_csv(event: Event) -> bytes:
    """A header and one row: the event, and then what it is about, in the columns of its export."""
    data = event["data"]
    parts: Sequence[str]
    if event["type"] == "sample.verdict":
        flat, columns = _flat_sample(SampleView.model_validate(data)), list(_SAMPLE_COLUMNS)
        names, parts = data["quantities"], (*_AMOUNT_PARTS, *_REQUIRED_PARTS)
    elif event["type"] == "result":
        flat, columns = _flat(cast(Result, data)), list(_RESULT_COLUMNS)
        names, parts = data.get("quantities") or (), _AMOUNT_PARTS
    else:
        flat = {name: orjson.dumps(v).decode() if isinstance(v, list) else v for name, v in data.items()}
        columns, names, parts = list(data), (), ()
    columns += [f"quantities.{name}{part}" for name in names for part in parts]
    cells = [event["id"], event["type"], event["created_at"], *map(flat.get, columns)]
    return _header(["event_id", "event_type", "event_created_at", *columns]) + _lines([cells])


def _flat_sample(sample: SampleView) -> dict[str, object]:
    spreads = {
        f"{name}_{statistic}": value
        for name, spread in sample.spread.items()
        for statistic, value in spread or ()
    }
    texts = {
        "warnings": " ".join(sample.warnings),
        "measured_by": "; ".join(result["measured_by"] for result in sample.replicates),
    }
    return dict(sample) | spreads | texts | _flat_amounts(sample) | {"replicates": len(sample.replicates)}


def _flat_amounts(sample: SampleView) -> dict[str, object]:
    flat = as_columns({"quantities": {name: q.mean for name, q in sample.quantities.items() if q.mean}}, ())
    for name, quantity in sample.quantities.items():
        required: dict[str, object] = {"verdict": quantity.verdict, **sample.limits.get(name, {})}
        if known := sample.known.get(name):
            required |= {"known": known["value"], "tolerance": known["tolerance"], "unit": known["unit"]}
        flat |= {f"quantities.{name}.{part}": value for part, value in required.items()}
    return flat


def _flat(result: Result) -> dict[str, object]:
    flat: dict[str, object] = {"check": False, **result}
    if amounts := result.get("quantities"):
        flat |= as_columns({"quantities": amounts}, ())
    if hold := result.get("hold"):
        flat["hold_cause"] = hold["cause"]
        if release := hold["released"]:
            flat |= {
                "released_at": release["at"],
                "released_by": release["by"],
                "release_reason": release["reason"],
            }
    return flat


def _header(names: Sequence[object]) -> bytes:
    return codecs.BOM_UTF8 + _lines([names])  # without the mark, Excel does not take a file for UTF-8


def _lines(rows: Iterable[Iterable[object]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows(map(as_cells, rows))
    return text.getvalue().encode()


def _numbers(y: Floats, places: NDArray[np.intp], width: int) -> bytes:
    """The shortest digits that read back to the same values, and empty cells beside their places."""
    if not len(y):
        return b"," * (width - 1)
    digits = orjson.dumps(y, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].replace(b"null", b"NaN")
    if len(places) == width:
        return digits
    cells = np.full(width, b"", object)
    cells[places] = digits.split(b",")
    return b",".join(cells.tolist())
