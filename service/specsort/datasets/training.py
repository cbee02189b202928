"""A data set as training takes it, with where its spectra came from."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from specsort.errors import ArchiveError, NotFoundError
from specsort.store import datasets, members, originals, quantities, spectra
from specsort.store.database import Connection, Row, reads
from specsort.store.members import NO_CLASS
from specsort_drivers.formats.joining import join
from specsort_models.errors import DataError
from specsort_models.model.provenance import Exclusion, Origin, Source
from specsort_models.spectra import Spectra, name_key
from specsort_models.units import NEVER_CLASSIFIED

_KIND = attrgetter("axis_id", "x_unit", "y_unit", "simulated")


@dataclass(frozen=True)
class Material:
    dataset: str
    spectra: Spectra
    spectrum_ids: list[str]
    origin: Origin
    warnings: list[str]


@reads
def check_trainable(connection: Connection, dataset: str) -> None:
    members.check_open(connection, dataset)
    if not any(found["classes"] for found in datasets.summaries(connection, dataset)):
        raise DataError(f"The data set {dataset!r} has no spectra to train on. Add files, or label some.")


@reads
def material(
    connection: Connection,
    dataset: str,
    actor: str,
    only: Collection[str] | None = None,
    names: Sequence[str] | None = None,
) -> Material:
    """The whole set, or `only` the spectra with those ids. By default, every quantity with enough values."""
    held = [row for row in datasets.whole(connection, dataset) if only is None or row.id in only]
    if not (used := [row for row in held if not row.excluded]):
        raise DataError(f"All of these spectra are excluded in the data set {dataset!r}.")
    if background := next((row for row in used if row.y_unit in NEVER_CLASSIFIED), None):
        raise DataError(f"{file_of(background)} is a background or raw scan. Exclude it.")
    # Excluded ones go along, since a gap would hide runs of replicates; but not from an axis of their own.
    kinds = set(map(_KIND, used))
    used, together = joined([row for row in held if _KIND(row) in kinds])
    left_out = Counter((row.group, row.label, row.excluded) for row in held if row.excluded)
    exclusions = [Exclusion(sample, label, reason, n) for (sample, label, reason), n in left_out.items()]
    omitted = [at for at, row in enumerate(used) if row.excluded]
    origin = Origin(actor, _sources(connection, held), exclusions, omitted)
    together, warnings = _with_values(together, used, quantities.units_of(connection, dataset), names)
    return Material(dataset, together, [row.id for row in used], origin, warnings)


def _with_values(
    together: Spectra, rows: Sequence[Row], units: dict[str, str | None], names: Sequence[str] | None
) -> tuple[Spectra, list[str]]:
    from specsort_models.training.quantities import LEAST_SAMPLES

    in_use = [row for row in rows if not row.excluded]
    unclassed = [row.group for row in in_use if row.label == NO_CLASS]
    if 0 < len(unclassed) < len(in_use):
        raise DataError(
            f"{len(unclassed)} spectra have no class and the others have one, the first being of "
            f"{unclassed[0]!r}. Relabel or exclude them, or relabel the others as {NO_CLASS}."
        )
    counts = {name: len({row.group for row in in_use if name in (row.quantities or ())}) for name in units}
    warnings = []
    if names is None:
        names = [name for name, count in counts.items() if count >= LEAST_SAMPLES]
        warnings = [
            f"The quantity {name} was left out: it has values for {count} samples, and needs {LEAST_SAMPLES}."
            for name, count in counts.items()
            if count < LEAST_SAMPLES
        ]
    known = {name_key(name): name for name in units}
    if unknown := [name for name in names if name_key(name) not in known]:
        raise DataError(
            f"The data set has no values of {unknown[0]!r}. It has: {', '.join(units) or 'none'}."
        )
    if unclassed and not names:
        raise DataError(" ".join(["There are neither classes nor quantities to train on.", *warnings]))
    chosen = {name: units[name] for name in (known[name_key(name)] for name in names)}
    values = {name: np.array([(row.quantities or {}).get(name, np.nan) for row in rows]) for name in chosen}
    labels = None if unclassed else together.labels
    return together.replace(labels=labels, quantities=values, quantity_units=chosen), warnings


def joined(rows: Sequence[Row]) -> tuple[list[Row], Spectra]:
    """Members on one axis, and the rows in their new order."""
    groups = list(spectra.regroup(rows))
    parts = [
        part.replace(
            labels=[row.label for row in group],
            samples=[row.group for row in group],
            metadata=[{"file": f"spectrum {row.id}", **row.metadata} for row in group],
        )
        for group, part in groups
    ]
    return [row for group, _ in groups for row in group], join(parts)


def file_of(row: Row) -> str:
    return "/".join(filter(None, map(row.metadata.get, ("folder", "file")))) or f"spectrum {row.id}"


def _sources(connection: Connection, rows: Sequence[Row]) -> list[Source]:
    """Each arrival's file. Where none was kept, as of a camera's regions, the hash is that of the values."""
    arrivals: dict[str, list[Row]] = {}
    for row in rows:
        arrivals.setdefault(row.arrival_id, []).append(row)
    found = []
    for own in arrivals.values():
        try:
            name, content = originals.of_spectrum(connection, own[0].id)
        except (NotFoundError, ArchiveError):
            name, content = None, b"".join(row.y for row in own)
        found.append(Source(name or file_of(own[0]), hashlib.sha256(content).hexdigest()))
    return list(dict.fromkeys(found))
