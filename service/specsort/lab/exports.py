"""Results and spectra as CSV, a page at a time."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import orjson

from specsort.spreadsheets import as_text
from specsort.store.database import Database
from specsort.store.history import Search
from specsort.store.results import Result
from specsort.store.spectra import unpack
from specsort_models.errors import LimitError
from specsort_models.units import Floats

MAX_COLUMNS = 50_000

_RESULT_COLUMNS = (
    *("created_at", "instrument", "sample", "lot", "claimed", "check", "verdict", "held", "label", "nearest"),
    *("confidence", "gate_score", "membership", "reason", "model", "model_version", "simulated"),
    *("hold_cause", "released_at", "released_by", "release_reason", "id", "spectrum_id", "sample_id"),
)
# A column named "label" would have a model trained on its own answers.
_SPECTRUM_COLUMNS = (
    *("sample", "spectrum_id", "created_at", "instrument", "lot", "verdict", "held", "predicted"),
    *("simulated", "x_unit", "y_unit"),
)


def results_csv(database: Database, search: Search) -> Iterator[bytes]:
    yield _header(_RESULT_COLUMNS)
    for page in search.results(database):
        rows = (_flat(result) for result in page)
        yield b"".join(_line([row.get(name) for name in _RESULT_COLUMNS], b"") for row in rows)


def spectra_csv(database: Database, search: Search) -> Iterator[bytes]:
    """A row for each spectrum, and a column for each x that any of them has."""
    with database.read() as connection:
        x, axes = np.empty(0), {}
        for axis in search.axes(connection):
            axes[axis.id] = unpack(axis.x)
            x = np.union1d(x, axes[axis.id])
            if len(axes) > 1 and len(x) > MAX_COLUMNS:
                raise LimitError(
                    f"Their axes have over {MAX_COLUMNS:,} points together; choose one instrument."
                )
    places = {name: np.searchsorted(x, axis) for name, axis in axes.items()}

    def lines() -> Iterator[bytes]:
        yield _header([*_SPECTRUM_COLUMNS, *x.tolist()])
        for page in search.spectra(database):
            chunk = []
            for result, row in page:
                y = np.full(len(x), np.nan)
                y[places[row.axis_id]] = unpack(row.y)
                facts = result | {"predicted": result["label"], "x_unit": row.x_unit, "y_unit": row.y_unit}
                chunk.append(_line([facts.get(name) for name in _SPECTRUM_COLUMNS], b"," + _numbers(y)))
            yield b"".join(chunk)

    return lines()


def _flat(result: Result) -> Result:
    hold = result.get("hold") or {}
    release = hold.get("released") or {}
    return result | {
        "check": result.get("check", False),
        "membership": orjson.dumps(result["membership"]).decode(),
        "hold_cause": hold.get("cause"),
        "released_at": release.get("at"),
        "released_by": release.get("by"),
        "release_reason": release.get("reason"),
    }


def _header(names: Sequence[object]) -> bytes:
    return codecs.BOM_UTF8 + _line(names, b"")  # without the mark, Excel does not take a file for UTF-8


def _line(cells: Iterable[object], more: bytes) -> bytes:
    csv.writer(text := io.StringIO()).writerow(map(as_text, cells))
    return text.getvalue()[:-2].encode() + more + b"\r\n"


def _numbers(y: Floats) -> bytes:
    """The shortest digits that read back to the same values; a missing value is an empty cell."""
    return orjson.dumps(y, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].replace(b"null", b"")
