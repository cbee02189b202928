"""A data set as its page shows it. The work is the same whatever the set's size."""

from collections.abc import Sequence
from typing import Any

from specsort.datasets import plots, values
from specsort.datasets.training import file_of, joined
from specsort.errors import NotFoundError
from specsort.store import datasets, spectra
from specsort.store.database import Connection, Row, reads
from specsort_models.errors import AxisError
from specsort_models.spectra import Spectra

_PLOTTED, _CURVES, _OF_A_SAMPLE, _SKETCH_POINTS = 200, 40, 200, 48


@reads
def sample_page(
    connection: Connection, /, dataset: str, start: int, limit: int, **wanted: Any
) -> dict[str, Any]:
    """Each sample comes with an outline of its first spectrum."""
    rows = datasets.samples(connection, dataset, start, limit + 1, **wanted)
    firsts = datasets.with_ids(connection, dataset, [row.spectrum_id for row in rows[:limit]])
    outlines = {
        row.id: {"outline": outline, "x_unit": part.x_unit}
        for group, part in spectra.regroup(firsts)
        for row, outline in zip(group, plots.curves(part, _SKETCH_POINTS)["y"], strict=True)
    }
    reference = values.of_samples(connection, dataset, [row.sample for row in rows[:limit]])
    return {
        "samples": [
            dict(zip(map(str, row._fields), row, strict=True))
            | outlines.get(row.spectrum_id, {})
            | {"quantities": reference.get(row.sample, {})}
            for row in rows[:limit]
        ],
        "next": start + limit if len(rows) > limit else None,
    }


@reads
def plot(connection: Connection, dataset: str, sample: str | None, spectrum_id: str | None) -> dict[str, Any]:
    """A draw from the set, with what its last training flagged, and one sample: named, or a spectrum's."""
    flags = (datasets.summary(connection, dataset)["last_training"] or {}).get("flags", [])
    if spectrum_id:
        if not (found := datasets.with_ids(connection, dataset, [spectrum_id])):
            raise NotFoundError(f"That spectrum is no longer in the data set {dataset!r}.")
        sample = found[0].group
    chosen = datasets.of_sample(connection, dataset, sample, _OF_A_SAMPLE) if sample else []
    drawn = datasets.drawn(connection, dataset, _PLOTTED)
    flagged = datasets.with_ids(connection, dataset, [flag["spectrum_id"] for flag in flags])
    now = {row.id: row for row in flagged}
    return {
        "sample": sample,
        "spectra": [
            _entry(row) | {"file": file_of(row) if "file" in row.metadata else None, "excluded": row.excluded}
            for row in chosen
        ],
        # Until it is relabelled or excluded.
        "flags": [
            flag | _entry(row)
            for flag in flags
            if (row := now.get(flag["spectrum_id"])) and not row.excluded and row.label == flag["label"]
        ],
        **_pictures(drawn, [*chosen, *flagged], sample),
    }


def _pictures(drawn: Sequence[Row], more: Sequence[Row], sample: str | None) -> dict[str, Any]:
    rows = list({row.id: row for row in [*drawn, *more]}.values())
    if not rows:
        return {"points": [], "explained": [], "curves": None, "problem": None}
    (rows, together), problem = _together(rows)
    basis = {row.id for row in drawn}
    order = sorted(range(len(rows)), key=lambda at: (rows[at].id not in basis, rows[at].digest))
    rows, together = [rows[at] for at in order], together[order]
    scores, explained = plots.scores(together, sum(row.id in basis for row in rows) or len(rows))
    own = [at for at, row in enumerate(rows) if row.group == sample][:_CURVES]
    shown = [at for at in range(len(rows))[:_CURVES] if at not in own] + own
    return {
        "points": [_entry(row) | {"scores": score} for row, score in zip(rows, scores.tolist(), strict=True)],
        "explained": explained,
        "curves": plots.curves(together[shown])
        | {"labels": [rows[at].label for at in shown], "samples": [rows[at].group for at in shown]},
        "problem": problem,
    }


def _together(rows: list[Row]) -> tuple[tuple[list[Row], Spectra], str | None]:
    try:
        return joined(rows), None
    except AxisError as error:
        return max(spectra.regroup(rows), key=lambda group: len(group[0])), str(error)


def _entry(row: Row) -> dict[str, Any]:
    return {"spectrum_id": row.id, "sample": row.group, "label": row.label}
