"""Training material: labelled spectra that are stored raw, once, and get no result."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from specsort.records import MAX_SAMPLE_LENGTH
from specsort.store import arrivals, audit, labels, members, spectra
from specsort.store.arrivals import ArrivalRows
from specsort.store.columns import new_id, timestamp
from specsort.store.database import Connection, writes
from specsort.store.members import Member
from specsort_models.errors import DataError, LimitError
from specsort_models.spectra import Spectra


@dataclass(frozen=True)
class Source:
    """Labelled spectra, and the file that they were read from, if any."""

    parts: Sequence[Spectra]
    file_name: str | None = None
    original: bytes | None = None
    # Equal values are one measurement only within a scope: two regions may share a pixel.
    scope: str = ""


@dataclass
class Added:
    # One for each spectrum that was given, in order.
    spectrum_ids: list[str] = field(default_factory=list)
    added: int = 0
    # Those that the set held already: with another class, sample or unit now, and with the same.
    changed: int = 0
    known: int = 0


@writes
def add_spectra(
    connection: Connection, dataset: str, sources: Sequence[Source], actor: str, reason: str | None = None
) -> Added:
    """Put spectra in a data set, which need not exist yet. What it holds already is not stored again."""
    members.check_open(connection, dataset)
    given = [list(_rows(source)) for source in sources]
    held = _held(connection, dataset, [member["digest"] for rows in given for member, _, _ in rows])
    outcome, changed, new = Added(), dict[str, Member](), list[ArrivalRows]()
    for source, rows in zip(sources, given, strict=True):
        arrival, seen = _arrival(source, actor), Counter[str]()
        for member, spectrum, axis in rows:
            # A file's own repeated rows are kept, and matched one to one.
            copies, nth = held[member["digest"]], seen[member["digest"]]
            seen[member["digest"]] += 1
            if nth < len(copies) and not _corrects_units(copies[nth], member):
                tally = _renew(copies[nth], member)
            else:
                tally = "changed" if nth < len(copies) and copies[nth]["label"] else "added"
                if nth < len(copies):
                    changed[copies[nth]["spectrum_id"]] = copies[nth] | {"label": None}
                    _renew(copies[nth], member)
                    member |= {name: copies[nth].get(name) for name in ("label", "sample", "excluded")}
                copies[nth : nth + 1] = [member]
                arrival.axes.append(axis)
                arrival.spectra.append(spectrum | {"arrival_id": arrival.arrival["id"]})
            if tally != "known":
                changed[copies[nth]["spectrum_id"]] = copies[nth]
            setattr(outcome, tally, getattr(outcome, tally) + 1)
            outcome.spectrum_ids.append(copies[nth]["spectrum_id"])
        if arrival.spectra:
            new.append(arrival)
    if changed:
        arrivals.insert(connection, new)
        labels.keep(connection, dataset, list(changed.values()), actor, reason)
        files = {s.file_name: hashlib.sha256(s.original).hexdigest() for s in sources if s.original}
        counts = {"added": outcome.added, "changed": outcome.changed}
        audit.record(connection, actor, "spectra added", dataset, reason, **counts, files=files)
    return outcome


@writes
def withdraw(
    connection: Connection, dataset: str, spectrum_ids: Sequence[str], actor: str, reason: str | None = None
) -> None:
    """Take spectra out of a data set. They stay stored."""
    if spectrum_ids:
        labels.add(connection, dataset, spectrum_ids, None, None, actor, reason)


def _rows(source: Source) -> Iterator[tuple[Member, dict[str, Any], dict[str, Any]]]:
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
        for y, label, sample, facts in zip(part.y, part.labels.tolist(), samples, part.metadata, strict=True):
            if max(len(label), len(sample)) > MAX_SAMPLE_LENGTH:
                raise LimitError(f"A class or sample id may have at most {MAX_SAMPLE_LENGTH} characters.")
            id_, packed = new_id(), spectra.pack(y)
            member = {
                "spectrum_id": id_,
                "digest": members.digest_of(source.scope + axis["id"], packed),
                "label": label,
                "sample": sample or id_,
                "read_label": label,
                "read_sample": sample or None,
                **units,
            }
            spectrum = {"id": id_, "sample": sample or None, "metadata": facts, "y": packed}
            yield member, spectrum | shared | units, axis


def _arrival(source: Source, actor: str) -> ArrivalRows:
    file = {"file_name": source.file_name, "original": source.original}
    return ArrivalRows({"id": new_id(), "created_at": timestamp(), "actor": actor, **file})


def _held(connection: Connection, dataset: str, digests: list[str]) -> dict[str, list[Member]]:
    """The members with each digest, with their units. Withdrawn ones come last."""
    found = members.having(connection, dataset, "digest", digests)
    units = {}
    for some in members.batches(member["spectrum_id"] for member in found):
        units |= spectra.units_of(connection, some)
    held = defaultdict(list)
    for member in sorted(found, key=lambda member: member["label"] is None):
        held[member["digest"]].append(member | units[member["spectrum_id"]])
    return held


def _corrects_units(held: Member, given: Member) -> bool:
    """A stored spectrum never changes, so one in other units takes its place."""
    return any(given[unit] not in (None, held[unit]) for unit in ("x_unit", "y_unit"))


def _renew(held: Member, given: Member) -> str:
    """Take over what the file says anew, and name the count that this adds to."""
    before = held["label"] and (members.name_key(held["label"]), held["sample"])
    for name in ("label", "sample"):
        said = given[f"read_{name}"]
        if said and (not before or said != held[f"read_{name}"]):
            held[name] = held[f"read_{name}"] = said
    if not before:
        return "added"
    return "known" if before == (members.name_key(held["label"]), held["sample"]) else "changed"
