"""Results, spectra and samples as CSV, a page at a time."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import orjson

from specsort.lab.verdict import SampleView, views
from specsort.spreadsheets import as_text
from specsort.store import logs, samples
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
_SAMPLE_COLUMNS = (
    *("created_at", "instrument", "sample", "lot", "claimed", "check", "verdict", "measured", "reason"),
    *("replicates", "planned", "membership_mean", "membership_sd", "gate_score_mean", "gate_score_sd"),
    *("warnings", "actor", "model", "simulated", "id"),
)
_SAMPLES_AT_ONCE = 200


def results_csv(database: Database, search: Search) -> Iterator[bytes]:
    yield _header(_RESULT_COLUMNS)
    for page in search.results(database):
        yield _lines(map(_flat(result).get, _RESULT_COLUMNS) for result in page)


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
                cells = _lines([map(facts.get, _SPECTRUM_COLUMNS)]).removesuffix(b"\r\n")
                chunk.append(b"%b,%b\r\n" % (cells, _numbers(y)))
            yield b"".join(chunk)

    return lines()


def samples_csv(database: Database, wanted: dict[str, str | None]) -> Iterator[bytes]:
    yield _header(_SAMPLE_COLUMNS)
    before, more = None, True
    while more:
        with database.read() as connection:
            found, before = logs.page(connection, samples.samples, before, _SAMPLES_AT_ONCE, **wanted)
            rows = map(_flat_sample, views(connection, samples.with_events(connection, found)))
        yield _lines(map(row.get, _SAMPLE_COLUMNS) for row in rows)
        more = before is not None


def _flat_sample(sample: SampleView) -> dict[str, object]:
    spreads = {
        f"{name}_{statistic}": value
        for name, spread in sample.spread.items()
        for statistic, value in spread or ()
    }
    return (
        dict(sample) | spreads | {"replicates": len(sample.replicates), "warnings": " ".join(sample.warnings)}
    )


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
    return codecs.BOM_UTF8 + _lines([names])  # without the mark, Excel does not take a file for UTF-8


def _lines(rows: Iterable[Iterable[object]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows(map(as_text, cells) for cells in rows)
    return text.getvalue().encode()


def _numbers(y: Floats) -> bytes:
    """The shortest digits that read back to the same values; a missing value is an empty cell."""
    return orjson.dumps(y, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].replace(b"null", b"")
