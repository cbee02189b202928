"""A standardisation before it is accepted: its standards, and their spectra from both instruments."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any

from pydantic import BaseModel, Field

from specsort.errors import ConflictError, NotFoundError
from specsort.lab import standards as bench
from specsort.lab.claims import claimed_class
from specsort.lab.orders import Name
from specsort.store import instrument_names, results, sketches, spectra, standards
from specsort.store.database import Connection, Row, reads, writes
from specsort_models.errors import DataError, LimitError
from specsort_models.model import Model
from specsort_models.spectra import name_key
from specsort_models.units import NEVER_CLASSIFIED

MAX_STANDARDS = 200

Value = Annotated[float, Field(allow_inf_nan=False, gt=-1e100, lt=1e100)]


class Standard(BaseModel, extra="forbid"):
    sample: Name
    label: Name | None = Field(default=None, description="Its known class.")
    quantities: dict[Name, Value] = Field(default={}, description="Its known values, in the model's units.")


@writes
def start(
    connection: Connection, instrument: str, actor: str, *, paired: bool, copy: str | None = None
) -> str:
    """Begin one, empty or with another's standards and spectra. A repeat gets the one that it began."""
    source = standards.get(connection, copy) if copy else None
    if source and instrument not in (
        source.instrument,
        *instrument_names.former(connection, source.instrument),
    ):
        raise ConflictError(f"Those are the standards of {source.instrument}.")
    paired, listed = (source.paired, source.standards) if source else (paired, [])
    for draft in standards.of_instrument(connection, instrument, "draft"):
        if (draft.paired, draft.standards) != (paired, listed):
            raise ConflictError(
                f"{draft.created_by} has begun to standardise {instrument}. Go on, or discard that."
            )
        return str(draft.id)
    draft = standards.add(connection, instrument, actor, paired=paired)
    if source:
        standards.change(connection, draft.id, standards=listed)
        kept = standards.links(connection, source.id)
        standards.link(connection, draft.id, [(row.standard, row.spectrum_id, row.result_id) for row in kept])
    return str(draft.id)


@reads
def get(connection: Connection, draft_id: str) -> Row:
    if (row := standards.get(connection, draft_id)).state != "draft":
        raise ConflictError(f"This standardisation was {row.state}. Start a new one from its standards.")
    return row


def ids_of(draft: Row) -> list[str]:
    return [standard["sample"] for standard in draft.standards]


def spelled(draft: Row, sample: str) -> str:
    """A standard's sample id as the list has it."""
    for id_ in ids_of(draft):
        if id_.casefold() == sample.strip().casefold():
            return id_
    raise NotFoundError(f"{sample!r} is not among the standards.")


@writes
def put(connection: Connection, draft_id: str, new: Iterable[Standard], model: Model) -> None:
    """Add standards. One that is listed already gets the new class and values."""
    draft = get(connection, draft_id)
    listed = {standard["sample"].casefold(): standard for standard in draft.standards}
    for standard in new:
        entry = listed.setdefault(standard.sample.casefold(), {"sample": standard.sample})
        entry.update(_known(standard, model, paired=draft.paired))
    if len(listed) > MAX_STANDARDS:
        raise LimitError(f"An instrument may have at most {MAX_STANDARDS} standards.")
    standards.change(connection, draft_id, standards=list(listed.values()))


@writes
def remove(connection: Connection, draft_id: str, sample: str) -> None:
    kept = []
    for standard in get(connection, draft_id).standards:
        if standard["sample"].casefold() == sample.casefold():
            standards.unlink(connection, draft_id, standard=standard["sample"])
        else:
            kept.append(standard)
    standards.change(connection, draft_id, standards=kept)


@writes
def drop_spectrum(connection: Connection, draft_id: str, spectrum_id: str) -> None:
    """It stays stored, with its result."""
    standards.unlink(connection, get(connection, draft_id).id, spectrum_id=spectrum_id)


@writes
def use_results(connection: Connection, draft_id: str, chosen: Sequence[tuple[str, str]]) -> None:
    """Each is a standard's sample id and a result's id. Another instrument's result is the first one's."""
    draft, new = get(connection, draft_id), []
    own = (draft.instrument, *instrument_names.former(connection, draft.instrument))
    taken = {bytes(row.y): row.standard for row in standards.with_values(connection, draft_id)}
    for sample, result_id in chosen:
        name, result = spelled(draft, sample), results.get(connection, result_id)
        row, is_own = spectra.get(connection, result["spectrum_id"]), result["instrument"] in own
        if not (is_own or draft.paired):
            raise DataError(f"That result is not one of {draft.instrument}.")
        if row.y_unit in NEVER_CLASSIFIED:
            raise DataError("That is a background or raw scan, not a sample's spectrum.")
        if is_own:
            for each in results.of_spectra(connection, [row.id]):
                bench.require_uncounted(connection, each.get("sample_id"))
            bench.require_no_replicate(connection, row.y)
            sketches.note(connection, [(result, row.y)])
        if is_new(taken, row.y, name):
            new.append((name, row.id, result_id if is_own else None))
    standards.link(connection, draft_id, new)


def is_new(taken: dict[bytes, str], y: bytes, standard: str) -> bool:
    """Whether a standard lacks these values. `taken` gives whose each spectrum is, and gains this one."""
    if (owner := taken.get(bytes(y))) not in (None, standard):
        raise ConflictError(f"The spectrum given for {standard} is that of {owner}.")
    taken[bytes(y)] = standard
    return owner is None


@writes
def begin_turn(connection: Connection, draft_id: str, instrument: str, sample: str | None, actor: str) -> str:
    draft = get(connection, draft_id)
    return bench.begin_turn(connection, draft, instrument, sample and spelled(draft, sample), actor)


@writes
def await_next(
    connection: Connection, draft_id: str, instrument: str, sample: str | None, actor: str
) -> None:
    """`begin_turn`, for an instrument that measures by itself."""
    if sample:
        bench.require_no_export_due(connection, instrument)
    begin_turn(connection, draft_id, instrument, sample, actor)


@writes
def discard(connection: Connection, draft_id: str, instrument: str) -> None:
    """Its spectra stay stored."""
    if standards.get(connection, draft_id).state != "discarded":
        standards.change(connection, get(connection, draft_id).id, state="discarded")
        standards.unlink(connection, draft_id)
        bench.end_turn(connection, instrument)


def _known(standard: Standard, model: Model, *, paired: bool) -> dict[str, Any]:
    """Its class and values as the model spells them. A pair needs neither, and may be of any material."""
    names = {name_key(name): name for name in model.quantities}
    values = {names.get(name_key(name), name): value for name, value in standard.quantities.items()}
    label = standard.label
    if not paired:
        if unknown := [name for name in values if name not in model.quantities]:
            raise DataError(
                f"The model has no quantity {unknown[0]!r}. It has: {', '.join(names.values()) or 'none'}."
            )
        label = label and claimed_class(model, label)
        if not (label or values):
            raise DataError(f"Give the class or a value of {standard.sample}.")
    return {"label": label, "quantities": values}
