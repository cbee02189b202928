"""Reference values for samples that a data set holds already: typed, or from a file of values."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import mean

from specsort.errors import ConflictError
from specsort.store import audit, datasets, members, quantities
from specsort.store.database import Connection, Database, writes
from specsort_drivers.formats import ReadOptions, Wanted, references
from specsort_models.errors import DataError

# For each quantity, each sample's value.
Values = Mapping[str, Mapping[str, float | None]]


@dataclass(frozen=True)
class Entered:
    """Counts of samples' values."""

    added: int = 0
    changed: int = 0
    removed: int = 0
    known: int = 0


@writes
def enter(
    connection: Connection,
    dataset: str,
    values: Values,
    units: quantities.Units,
    actor: str,
    reason: str | None = None,
    file: str | None = None,
) -> Entered:
    """Every spectrum of a sample gets its value; None removes it."""
    datasets.summary(connection, dataset)
    members.check_open(connection, dataset)
    names = quantities.spellings(connection, dataset, units)
    wanted = {sample for own in values.values() for sample in own}
    spectra = defaultdict(list)
    for member in members.having(connection, dataset, "sample", wanted):
        if member["label"]:
            spectra[member["sample"]].append(member)
    if gone := wanted - spectra.keys():
        raise ConflictError(f"The data set has no sample {min(gone)!r}. Nothing was done.")
    counts, touched, trail = defaultdict[str, int](int), set[str](), []
    for given, own in values.items():
        name = names[given]
        for sample, value in own.items():
            held = {(member["quantities"] or {}).get(name) for member in spectra[sample]}
            if held == {value}:
                counts["known"] += 1
                continue
            was = {each for each in held if each is not None}
            counts["removed" if value is None else "changed" if was - {value} else "added"] += 1
            touched.add(sample)
            trail.append({"sample": sample, "quantity": name, "value": value, "was": sorted(was)})
            for member in spectra[sample]:
                now = {**(member["quantities"] or {}), name: value}
                member["quantities"] = {key: each for key, each in now.items() if each is not None}
    before = quantities.units_of(connection, dataset)
    quantities.declare(connection, dataset, {names[name]: unit for name, unit in units.items()})
    members.save(connection, dataset, [member for sample in sorted(touched) for member in spectra[sample]])
    if (after := quantities.units_of(connection, dataset)) != before or trail:
        details = {"units": after, "values": trail, **({"file": file} if file else {})}
        audit.record(connection, actor, "reference values entered", dataset, reason, **details)
    return Entered(**counts)


def enter_file(database: Database, dataset: str, wanted: Wanted, options: ReadOptions, actor: str) -> Entered:
    """An empty cell leaves a sample's value as it is."""
    assert wanted.values is not None
    with database.read() as connection:
        datasets.summary(connection, dataset)
        samples = quantities.sample_ids(connection, dataset)
    columns = references.from_file(samples, wanted, options)
    values = {
        name: {
            s: value for s, value in zip(samples, own.values.tolist(), strict=True) if math.isfinite(value)
        }
        for name, own in columns.items()
    }
    if not any(values.values()):
        raise DataError(f"{wanted.values[0]}: It has no value for a sample of this data set.")
    units = {name: column.unit for name, column in columns.items()}
    return enter(database, dataset, values, units, actor, file=wanted.values[0])


def of_samples(connection: Connection, dataset: str, samples: list[str]) -> dict[str, dict[str, float]]:
    """Where a sample's spectra differ, the mean of those in use."""
    rows = quantities.of_samples(connection, dataset, samples)
    in_use = {row.sample for row in rows if not row.excluded}
    found = defaultdict[str, dict[str, list[float]]](lambda: defaultdict(list))
    for row in rows:
        if not (row.excluded and row.sample in in_use):
            for name, value in (row.quantities or {}).items():
                found[row.sample][name].append(value)
    return {sample: {name: mean(each) for name, each in own.items()} for sample, own in found.items()}
