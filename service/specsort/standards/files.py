"""Uploaded files of standards, from either instrument."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import ValidationError

from specsort.errors import describe_faults
from specsort.lab.names import ExportName
from specsort.lab.standards import named
from specsort.standards import drafts
from specsort.standards.choosing import USUAL_COUNT
from specsort.standards.drafts import Standard
from specsort.store import arrivals, spectra, standards
from specsort.store.arrivals import ArrivalRows
from specsort.store.columns import new_id, timestamp
from specsort.store.database import Connection, Row, writes
from specsort_models.errors import DataError
from specsort_models.model import Model
from specsort_models.spectra import Spectra

# Given more samples of the first instrument, the model chooses among them.
_MOST_TAKEN_WHOLE = 30


class File(NamedTuple):
    """A file, and spectra that were read from it."""

    name: str
    content: bytes
    parts: list[Spectra]


@dataclass(frozen=True)
class Files:
    files: list[File]
    # All of the parts, with their sample ids, classes and values.
    joined: Spectra

    @property
    def ids(self) -> list[str]:
        assert self.joined.samples is not None
        return list(self.joined.samples.tolist())

    def standards(self, model: Model, only: Sequence[str] | None = None) -> list[Standard]:
        """Their samples, with what the files say of each."""
        labels, found = self.joined.labels if model.classes else None, dict[str, Standard]()
        for at, name in enumerate(self.ids):
            values = {key: float(column[at]) for key, column in self.joined.quantities.items()}
            known = {key: value for key, value in values.items() if math.isfinite(value)}
            label = None if labels is None else str(labels[at]) or None
            try:
                found.setdefault(name, Standard(sample=name, label=label, quantities=known))
            except ValidationError as error:
                raise DataError(f"Spectrum {at + 1}: {describe_faults(error.errors())}") from None
        return [found[name] for name in only or found]

    def of(self, draft: Row, sample: str | None) -> list[File]:
        """The spectra that are of standards, under their ids. All are of `sample`, if that is given."""
        ids, given, found = drafts.ids_of(draft), iter(self.ids), []
        for file in self.files:
            parts = []
            for part in file.parts:
                names = [named(ExportName(id_, file.name), ids) for id_ in itertools.islice(given, len(part))]
                names = [drafts.spelled(draft, sample)] * len(part) if sample else names
                if rows := [at for at, name in enumerate(names) if name]:
                    parts.append(part[rows].replace(samples=[names[at] for at in rows]))
            if parts:
                found.append(file._replace(parts=parts))
        if not found:
            raise DataError(
                f"No spectrum is named after a standard: the first is {self.ids[0]!r}. "
                "Name the files by the standards' ids, or say which standard they are of."
            )
        return found


@writes
def add_originals(
    connection: Connection, draft_id: str, files: Files, sample: str | None, model: Model, actor: str
) -> None:
    """Keep the first instrument's spectra, which get no result. Without standards, they give the list."""
    if not (draft := drafts.get(connection, draft_id)).paired:
        raise DataError("These standards are measured on one instrument alone.")
    if not (draft.standards or sample):
        many = len(set(files.ids)) > _MOST_TAKEN_WHOLE
        chosen = model.suggest_standards(files.joined, USUAL_COUNT) if many else None
        drafts.put(connection, draft_id, files.standards(model, chosen), model)
    taken = {bytes(row.y): row.standard for row in standards.with_values(connection, draft_id)}
    for file in files.of(drafts.get(connection, draft_id), sample):
        rows = _rows(file, actor)
        rows.spectra = [row for row in rows.spectra if drafts.is_new(taken, row["y"], row["sample"])]
        if rows.spectra:
            arrivals.insert(connection, [rows])
            standards.link(connection, draft_id, [(row["sample"], row["id"], None) for row in rows.spectra])


@writes
def measured(
    connection: Connection, draft_id: str, files: Files, sample: str | None, model: Model
) -> list[File]:
    """This instrument's spectra of standards. Unpaired ones give the list, if there is none yet."""
    draft = drafts.get(connection, draft_id)
    if not (draft.paired or draft.standards or sample):
        drafts.put(connection, draft_id, files.standards(model), model)
    found = files.of(drafts.get(connection, draft_id), sample)
    first = {bytes(row.y) for row in standards.with_values(connection, draft_id) if not row.result_id}
    for file in found:
        if any(spectra.pack(y) in first for part in file.parts for y in part.y):
            raise DataError(
                f"{file.name} holds the first instrument's spectra, not those of {draft.instrument}."
            )
    return found


def _rows(file: File, actor: str) -> ArrivalRows:
    now = timestamp()
    rows = ArrivalRows(
        {"id": new_id(), "created_at": now, "actor": actor, "file_name": file.name, "original": file.content}
    )
    for part in file.parts:
        assert part.samples is not None
        rows.axes.append({"id": spectra.axis_id(x := spectra.pack(part.x)), "x": x})
        shared = {"arrival_id": rows.arrival["id"], "axis_id": rows.axes[-1]["id"], "created_at": now}
        shared |= {
            "instrument": None,
            "x_unit": part.x_unit,
            "y_unit": part.y_unit,
            "simulated": part.simulated,
        }
        rows.spectra += [
            {"id": new_id(), "sample": sample, "metadata": facts, "y": spectra.pack(y), **shared}
            for y, sample, facts in zip(part.y, part.samples.tolist(), part.metadata, strict=True)
        ]
    return rows
