"""The worklist: posting, withdrawing and listing the samples to come. A sample id waits once at most."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pydantic import BaseModel, Field

from specsort.errors import ConflictError, NotFoundError
from specsort.lab.orders import Entry
from specsort.store import audit, boxes, models, worklist
from specsort.store.columns import timestamp
from specsort.store.database import Connection, reads, writes
from specsort.store.search_keys import text_key
from specsort.store.worklist import Row, State, state_of
from specsort_models.errors import DataError, LimitError

MAX_ENTRIES = 10_000
_MOST_WARNINGS = 20


class Listed(Entry):
    state: State
    sample_id: str | None = Field(description="The sample that was opened for it.")
    created_at: str
    actor: str
    from_hub: bool


class Page(BaseModel):
    samples: list[Listed]
    next: int | None
    waiting: int


class Refused(BaseModel):
    sample: str
    reason: str


class Posted(BaseModel):
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    refused: list[Refused] = Field(default=[], description="Corrections that were not made.")
    warnings: list[str] = []


@writes
def post(
    connection: Connection, entries: Sequence[Entry], actor: str, warnings: Sequence[str] = ()
) -> Posted:
    """Add what is new and correct what waits. Entries that the list does not name stay as they are."""
    for box in {entry.box for entry in entries if entry.box} - {row.name for row in boxes.every(connection)}:
        raise DataError(f"There is no box named {box!r}. Nothing was added.")
    keyed = [(entry.order_key(), entry) for entry in entries]
    orders = {row.order_key: row for row in worklist.having(connection, "order_key", dict(keyed))}
    # A LIMS that posts all its orders names a started one beside its retest.
    started = {key for key, row in orders.items() if row.sample_id}
    _require_once(entry for key, entry in keyed if key not in started)
    waiting = {row.sample_key: row for row in worklist.waiting(connection)}
    posted, new, corrections, replaced = Posted(), [], [], []
    outdated: list[Row] = []
    for key, entry in dict(keyed).items():
        same, before = orders.get(key), waiting.get(text_key(entry.sample))
        if same and state_of(same) != "withdrawn" and same.digest == entry.digest():
            posted.unchanged += 1
        elif reason := _objection(same, before):
            posted.refused.append(Refused(sample=entry.sample, reason=reason))
        else:
            new.append(_row(entry, actor, from_hub=False))
            outdated += filter(None, [same, before])
            corrections += [{"was": before.entry, "now": new[-1]["entry"]}] if before else []
            if before and before.entry.get("reference") not in (None, entry.reference):
                replaced.append(f"{entry.sample} no longer waits as {before.entry['reference']}.")
    posted.added, posted.changed = len(new) - len(corrections), len(corrections)
    if len(waiting) + posted.added > MAX_ENTRIES:
        raise LimitError(
            f"At most {MAX_ENTRIES:,} samples may wait, and {len(waiting):,} do. Nothing was added."
        )
    worklist.remove(connection, outdated)
    worklist.add(connection, new)
    if new:
        audit.record(
            connection, actor, "worklist posted", "worklist", added=posted.added, corrected=corrections
        )
    posted.warnings = [*replaced, *warnings, *_unknown_names(connection, entries)][:_MOST_WARNINGS]
    return posted


@writes
def withdraw(connection: Connection, sample: str, actor: str) -> None:
    """A repeat changes nothing."""
    if row := worklist.waiting_for(connection, sample):
        if row.from_hub:
            raise ConflictError(f"The hub lists {sample}; withdraw it there.")
        worklist.withdraw(connection, row)
        audit.record(connection, actor, "worklist entry withdrawn", row.entry["sample"], entry=row.entry)
    elif not (rows := worklist.having(connection, "sample_key", [text_key(sample)])):
        raise NotFoundError(f"{sample!r} is not on the worklist.")
    elif rows[-1].sample_id:
        raise ConflictError(f"{sample} has been started; cancel the sample first.")


@reads
def page(connection: Connection, state: State, sample: str, after: int, limit: int) -> Page:
    rows = worklist.page(connection, state, sample, after, limit + 1)
    listed = [
        Listed(
            **row.entry,
            state=state,
            sample_id=row.sample_id,
            created_at=row.created_at,
            actor=row.actor,
            from_hub=row.from_hub,
        )
        for row in rows[:limit]
    ]
    more = rows[limit - 1].seq if len(rows) > limit else None
    return Page(samples=listed, next=more, waiting=worklist.count_waiting(connection))


def for_box(connection: Connection, box: str) -> list[Entry]:
    return [Entry(**row.entry) for row in worklist.waiting(connection) if row.box in (None, box)]


@writes
def follow_hub(connection: Connection, entries: Sequence[Entry]) -> None:
    """On a box: these replace what the hub gave before. The hub may not yet know what has been started."""
    wanted = {entry.digest(): entry for entry in entries}
    orders = worklist.having(connection, "order_key", (entry.order_key() for entry in wanted.values()))
    kept = {
        row.digest
        for row in orders
        if row.digest in wanted and (row.sample_id or (row.from_hub and not row.withdrawn))
    }
    new = [_row(entry, "hub", from_hub=True) for digest, entry in wanted.items() if digest not in kept]
    ids = {row["sample_key"] for row in new}
    rivals = [row for row in worklist.waiting(connection) if row.from_hub or row.sample_key in ids]
    worklist.remove(connection, (row for row in orders + rivals if row.digest not in kept))
    worklist.add(connection, new)


def _require_once(entries: Iterable[Entry]) -> None:
    found: dict[str | None, Entry] = {}
    for entry in entries:
        if found.setdefault(text_key(entry.sample), entry) != entry:
            raise DataError(f"{entry.sample} is listed twice, in different ways. Nothing was added.")


def _objection(same: Row | None, waiting: Row | None) -> str | None:
    if same and same.sample_id:
        return "It has been started. Cancel the sample first, or list it under a new reference."
    return "The hub lists it; change it there." if waiting and waiting.from_hub else None


def _row(entry: Entry, actor: str, *, from_hub: bool) -> dict[str, Any]:
    keys = {"order_key": entry.order_key(), "digest": entry.digest(), "sample_key": text_key(entry.sample)}
    said = {"entry": entry.model_dump(exclude_none=True), "box": entry.box}
    return keys | said | {"created_at": timestamp(), "actor": actor, "withdrawn": False, "from_hub": from_hub}


def _unknown_names(connection: Connection, entries: Sequence[Entry]) -> Iterator[str]:
    """No refusal, since the model may come later, or be a box's own."""
    active = models.active_versions(connection).items()
    classes = {
        text_key(each) for name, version in active for each in models.classes_of(connection, name, version)
    }
    amounts = {
        text_key(each)
        for name, version in active
        for each in models.quantity_names(connection, [name], version)
    }
    for claimed in dict.fromkeys(entry.claimed for entry in entries):
        if claimed and text_key(claimed) not in classes:
            yield f"No active model has the class {claimed!r}."
    for name in dict.fromkeys(name for entry in entries for name in entry.limits):
        if text_key(name) not in amounts:
            yield f"No active model has the quantity {name!r}."
