"""A standardisation's spectra as the library takes them, and the model moved with them."""

from collections.abc import Sequence
from dataclasses import dataclass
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
    return Material(_joined(measured, known), _joined(original, known) if standardisation.paired else None)


def share_fitting(model: Model, some: Spectra) -> float:
    return float(np.mean([one["verdict"] not in ("unknown", "bad_scan") for one in analyse(some, model)]))


def _joined(rows: Sequence[Row], known: dict[str, dict[str, Any]]) -> Spectra:
    """In the order of the standards, so that the same spectra always give the same file."""
    place = {name: at for at, name in enumerate(known)}
    parts = [
        part.replace(
            samples=[row.standard for row in group],
            metadata=[{"file": f"The spectrum of {row.standard}"} for row in group],
        )
        for group, part in spectra.regroup(sorted(rows, key=lambda row: place[row.standard]))
    ]
    together = join(parts)
    assert together.samples is not None
    own = [known[name] for name in together.samples]
    labels = [standard["label"] or "" for standard in own]
    names = dict.fromkeys(name for standard in own for name in standard["quantities"])
    values = {name: [standard["quantities"].get(name, np.nan) for standard in own] for name in names}
    return together.replace(labels=labels if any(labels) else None, quantities=values)
