"""Training material: labelled spectra that are stored raw, once, and get no result."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from specsort.records import MAX_SAMPLE_LENGTH
from specsort.store import arrivals, audit, labels, members, quantities, spectra
from specsort.store.arrivals import ArrivalRows
from specsort.store.columns import new_id, timestamp
from specsort.store.database import Connection, reads, writes
from specsort.store.members import NO_CLASS, Member
from specsort_models.errors import DataError, LimitError
from specsort_models.spectra import Spectra, name_key

# In the audit trail. A model lists all of its files, with their hashes.
_MOST_NAMED = 20


@dataclass(frozen=True)
class Source:
    """Labelled spectra, and the file that they were read from, if any."""

    parts: Sequence[Spectra]
    file_name: str | None = None
    original: bytes | None = None
    # Equal values are one measurement only within a scope: two regions may share a pixel.
    scope: str = ""


@dataclass(frozen=True)
class Added:
    # One for each spectrum that was given, in order.
    spectrum_ids: list[str]
    added: int = 0
    # Those that the set held already: with another class, sample, value or unit now, and with the same.
    changed: int = 0
    known: int = 0


@writes
def add_spectra(
    connection: Connection, dataset: str, sources: Sequence[Source], actor: str, reason: str | None = None
) -> Added:
    """Put spectra in a data set, which need not exist yet. What it holds already is not stored again."""
    members.check_open(connection, dataset)
    outcome, changed, new = _plan(connection, dataset, sources, actor)
    if changed:
        arrivals.insert(connection, new)
        names, units = _quantities(connection, dataset, sources)
        quantities.declare(connection, dataset, {names[name]: unit for name, unit in units.items()})
        labels.keep(connection, dataset, changed, actor, reason)
        files = [source.file_name for source in sources if source.file_name][:_MOST_NAMED] or None
        counts = {"added": outcome.added, "changed": outcome.changed}
        audit.record(connection, actor, "spectra added", dataset, reason, **counts, files=files)
    return outcome


@reads
def foresee(connection: Connection, dataset: str, sources: Sequence[Source]) -> Added:
    """The counts that `add_spectra` would give."""
    return _plan(connection, dataset, sources, "")[0]


@writes
def withdraw(
    connection: Connection, dataset: str, spectrum_ids: Sequence[str], actor: str, reason: str | None = None
) -> None:
    """Take spectra out of a data set. They stay stored."""
    if spectrum_ids:
        labels.add(connection, dataset, spectrum_ids, None, None, actor, reason)


def _plan(
    connection: Connection, dataset: str, sources: Sequence[Source], actor: str
) -> tuple[Added, list[Member], list[ArrivalRows]]:
    names, _ = _quantities(connection, dataset, sources)
    given = [list(_rows(source, names)) for source in sources]
    held = _held(connection, dataset, [member["digest"] for rows in given for member, _, _ in rows])
    ids, tallies, changed, new = [], Counter[str](), list[Member](), list[ArrivalRows]()
    placed: dict[tuple[str, str, int], str] = {}
    for source, rows in zip(sources, given, strict=True):
        arrival, seen = _arrival(source, actor), Counter[str]()
        for member, spectrum, axis in rows:
            # A copy of a file counts once. A table's own repeated rows stay, as does a copy in another class.
            seen[digest := member["digest"]] += 1
            if (key := (digest, name_key(member["label"]), seen[digest])) in placed:
                tally = "known"
            else:
                held[digest].sort(key=lambda each: (not each["label"], each["read_label"] != member["label"]))
                earlier = held[digest].pop(0) if held[digest] else None
                tally, kept, withdrawn = _merged(earlier, member)
                changed += [*withdrawn, kept] if tally != "known" else []
                placed[key] = kept["spectrum_id"]
                if kept["spectrum_id"] == spectrum["id"]:
                    arrival.axes.append(axis)
                    arrival.spectra.append(spectrum | {"arrival_id": arrival.arrival["id"]})
            tallies[tally] += 1
            ids.append(placed[key])
        if arrival.spectra:
            new.append(arrival)
    return Added(ids, **tallies), changed, new


def _quantities(
    connection: Connection, dataset: str, sources: Sequence[Source]
) -> tuple[dict[str, str], quantities.Units]:
    """What the set calls each of the sources' quantities, and the units that they state."""
    units = {name: p.quantity_units.get(name) for s in sources for p in s.parts for name in p.quantities}
    return quantities.spellings(connection, dataset, units), units


def _rows(source: Source, names: dict[str, str]) -> Iterator[tuple[Member, dict[str, Any], dict[str, Any]]]:
    """Each spectrum as a member, a row of spectra and a row of axes."""
    now = timestamp()
    for part in source.parts:
        if part.labels is None or not all(part.labels):
            raise DataError("Every spectrum of a data set needs a class.")
        x = spectra.pack(part.x)
        axis: dict[str, Any] = {"id": spectra.axis_id(x), "x": x}
        units = {"x_unit": part.x_unit, "y_unit": part.y_unit}
        shared = {"axis_id": axis["id"], "created_at": now, "instrument": None, "simulated": part.simulated}
        samples = [""] * len(part) if part.samples is None else part.samples.tolist()
        columns = {names[name]: column.tolist() for name, column in part.quantities.items()}
        rows = zip(part.y, part.labels.tolist(), samples, part.metadata, strict=True)
        for at, (y, label, sample, facts) in enumerate(rows):
            values = {name: column[at] for name, column in columns.items() if math.isfinite(column[at])}
            if max(len(label), len(sample)) > MAX_SAMPLE_LENGTH:
                raise LimitError(f"A class or sample id may have at most {MAX_SAMPLE_LENGTH} characters.")
            id_, packed = new_id(), spectra.pack(y)
            member = {
                "spectrum_id": id_,
                "digest": members.digest_of(source.scope + axis["id"], packed),
                "label": label,
                "sample": sample or id_,
                "read_label": None if label == NO_CLASS else label,
                "quantities": values,
                "read_quantities": values,
                "read_sample": sample or None,
                **units,
            }
            spectrum = {"id": id_, "sample": sample or None, "metadata": facts, "y": packed}
            yield member, spectrum | shared | units, axis


def _arrival(source: Source, actor: str) -> ArrivalRows:
    file = {"file_name": source.file_name, "original": source.original}
    return ArrivalRows({"id": new_id(), "created_at": timestamp(), "actor": actor, **file})


def _held(connection: Connection, dataset: str, digests: list[str]) -> dict[str, list[Member]]:
    """The members with each digest, with their units."""
    found = members.having(connection, dataset, "digest", digests)
    units: dict[str, dict[str, str | None]] = {}
    for some in members.batches(member["spectrum_id"] for member in found):
        units |= spectra.units_of(connection, some)
    held = defaultdict(list)
    for member in found:
        held[member["digest"]].append(member | units[member["spectrum_id"]])
    return held


def _merged(held: Member | None, given: Member) -> tuple[str, Member, list[Member]]:
    """The count that a spectrum adds to, its member from now on, and any that gives way to that."""
    if held is None:
        return "added", given, []
    kept = dict(held)
    for name in ("label", "sample"):
        said = given[f"read_{name}"]
        if said and (not held["label"] or said != held[f"read_{name}"]):
            kept[name] = kept[f"read_{name}"] = said
    kept["label"] = kept["label"] or given["label"]
    read = held["read_quantities"] or {}
    news = {name: value for name, value in given["quantities"].items() if value != read.get(name)}
    kept |= {"quantities": (held["quantities"] or {}) | news, "read_quantities": read | news}
    tally = "changed" if held["label"] else "added"
    # A stored spectrum never changes, so one with other units takes its place.
    if any(given[unit] not in (None, held[unit]) for unit in ("x_unit", "y_unit")):
        return tally, kept | {"spectrum_id": given["spectrum_id"]}, [held | {"label": None}]
    is_same = held["sample"] == kept["sample"] and (held["quantities"] or {}) == kept["quantities"]
    if is_same and name_key(held["label"] or "") == name_key(kept["label"]):
        return "known", held, []
    return tally, kept, []
