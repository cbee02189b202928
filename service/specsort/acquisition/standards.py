"""Measuring standards on an instrument, by a scan or from files."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from specsort.acquisition.bench import Scan, measure
from specsort.acquisition.instruments import Instruments
from specsort.datasets.drops import path_of
from specsort.datasets.unpacking import unpack
from specsort.errors import ConflictError, NotFoundError
from specsort.ingest import Arrival, fingerprint
from specsort.lab.standards import end_turn
from specsort.standards import drafts, files
from specsort.store import spectra, standards
from specsort.store.models import ModelVersion
from specsort_drivers.formats import ReadOptions, Wanted
from specsort_drivers.formats.reading import read_parts
from specsort_models.errors import DataError


def active_model(instruments: Instruments, name: str) -> ModelVersion:
    """The version that the instrument's standards would move."""
    if (model := instruments[name].settings.model) is None:
        raise ConflictError(f"{name} has no model; name one in its settings.")
    return instruments.host.models.get(model)


def version_for(instruments: Instruments, source: str, name: str, number: int | None = None) -> ModelVersion:
    """For what an instrument measured: by default the active version, moved if it is its model."""
    with suppress(NotFoundError):  # the instrument is no longer declared
        if number is None and instruments[source].settings.model == name:
            return instruments.host.ingest.judges.get(source, name)
    return instruments.host.models.get(name, number)


def posted_by(instruments: Instruments, name: str, upload: Arrival) -> Arrival:
    """An upload as that instrument's own. Its model goes by name, so that ingest moves it."""
    own = instruments[name].settings.model
    is_own = isinstance(upload.model, ModelVersion) and upload.model.name == own
    same = upload.fingerprint and fingerprint(name, upload.fingerprint)
    return replace(
        upload, instrument=name, model=own if is_own else upload.model, fingerprint=same, posted=True
    )


def subject(instruments: Instruments, standardisation_id: str) -> str:
    """The present name of a standardisation's instrument."""
    return instruments[standards.get(instruments.host.database, standardisation_id).instrument].name


def scan(
    instruments: Instruments, draft_id: str, sample: str, simulate: str | None, actor: str, key: str | None
) -> None:
    database, name = instruments.host.database, subject(instruments, draft_id)
    draft = drafts.get(database, draft_id)
    sample = drafts.spelled(draft, sample)
    label = draft.standards[drafts.ids_of(draft).index(sample)]["label"]
    simulate = simulate or (label if label in instruments[name].simulates else None)
    turn = drafts.begin_turn(database, draft_id, name, sample, actor)
    try:
        measure(instruments, name, Scan(sample=sample, simulate=simulate), actor, key)
    finally:
        end_turn(database, name, turn)


def read(given: Sequence[tuple[str, bytes]], options: ReadOptions, wanted: Wanted | None) -> files.Files:
    """Files, folders or zips, as a data set takes them."""
    contents = dict(unpack(given, [])[0])
    parts, join = read_parts(contents.items(), options)
    if not parts:
        raise DataError("These are backgrounds or raw scans, not spectra of samples.")
    found = [files.File(path, contents[path], list(own)) for path, own in itertools.groupby(parts, path_of)]
    return files.Files(found, join(options, wanted=wanted))


def upload(
    instruments: Instruments, draft_id: str, given: files.Files, sample: str | None, actor: str
) -> None:
    """Store files as the instrument's own measurements. The same again is stored once."""
    host, instrument = instruments.host, instruments[subject(instruments, draft_id)]
    model = active_model(instruments, instrument.name).model
    arrivals = []
    for file in files.measured(host.database, draft_id, given, sample, model):
        values = (each for part in file.parts for each in (spectra.pack(part.y), part.x_unit, part.y_unit))
        key = f"standards\n{instrument.name}\n{fingerprint(file.content, *values)}"
        facts: dict[str, Any] = {"original": file.content, "file_name": file.name, "actor": actor, "key": key}
        arrivals.append(instrument.arrival(file.parts, of_standards=True, **facts))
    receipts = host.ingest.submit(arrivals).result()
    names = [name for arrival in arrivals for part in arrival.parts for name in part.samples.tolist()]  # type: ignore[union-attr]
    ids = [result["id"] for receipt in receipts for result in receipt.results]
    drafts.use_results(host.database, draft_id, list(zip(names, ids, strict=True)))
