"""A standardisation's spectra as the library takes them, and the model moved with them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np

from specsort.store import spectra, standards
from specsort.store.database import Connection, Row, reads
from specsort_drivers.formats.joining import join
from specsort_models.errors import DataError
from specsort_models.model import Model, analyse
from specsort_models.spectra import Spectra


@dataclass(frozen=True)
class Material:
    """The standards that have all their spectra."""

    measured: Spectra
    original: Spectra | None

    def move(self, model: Model) -> Model:
        return model.transfer(self.measured, original=self.original)


@reads
def material(connection: Connection, standardisation: Row) -> Material:
    rows = standards.with_values(connection, standardisation.id)
    measured, original = [row for row in rows if row.result_id], [row for row in rows if not row.result_id]
    if standardisation.paired:
        both = {row.standard for row in measured} & {row.standard for row in original}
        measured, original = ([row for row in some if row.standard in both] for some in (measured, original))
    if not measured:
        where = "both instruments" if standardisation.paired else standardisation.instrument
        raise DataError(f"No standard has been measured on {where} yet.")
    known = {standard["sample"]: standard for standard in standardisation.standards}
    return Material(
        _as_known(measured, known), _as_known(original, known) if standardisation.paired else None
    )


def joined(rows: Sequence[Row], sample_of: Callable[[Row], str]) -> Spectra:
    """Rows of `SPECTRA_WITH_AXES` on one axis."""
    parts = []
    for group, part in spectra.regroup(rows):
        ids = list(map(sample_of, group))
        parts.append(part.replace(samples=ids, metadata=[{"file": f"A spectrum of {id_}"} for id_ in ids]))
    return join(parts)


def share_fitting(model: Model, some: Spectra) -> float:
    return float(np.mean([one["verdict"] not in ("unknown", "bad_scan") for one in analyse(some, model)]))


def _as_known(rows: Sequence[Row], known: dict[str, dict[str, Any]]) -> Spectra:
    """In the order of the standards, so that the same spectra always give the same file."""
    place = {name: at for at, name in enumerate(known)}
    together = joined(sorted(rows, key=lambda row: place[row.standard]), attrgetter("standard"))
    assert together.samples is not None
    own = [known[name] for name in together.samples]
    labels = [standard["label"] or "" for standard in own]
    names = dict.fromkeys(name for standard in own for name in standard["quantities"])
    values = {name: [standard["quantities"].get(name, np.nan) for standard in own] for name in names}
    return together.replace(labels=labels if any(labels) else None, quantities=values)
