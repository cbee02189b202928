"""Put a verdict, a hold or an instrument's state on the feed, in the transaction that changed it."""

import hashlib
from collections.abc import Iterable
from typing import Any

from specsort.lab.verdict import SampleView, views
from specsort.records import Hold
from specsort.store import awaited, checks, feed, samples, worklist
from specsort.store.database import Connection, Database, reads, writes
from specsort.store.samples import Sample

_AT_ONCE = 200


class HoldView(Hold):
    instrument: str


def verdict(connection: Connection, sample_id: str) -> SampleView:
    """Call it after any change to a sample."""
    sample = samples.get(connection, sample_id)
    [shown] = views(connection, [sample])
    _announce(connection, sample, shown)
    return shown


def verdicts(connection: Connection, sample_ids: Iterable[str], *, caught_up: bool = False) -> None:
    """`caught_up` says that a box has sent all its records, so that its silence means expiry."""
    ids = list(sample_ids)
    for start in range(0, len(ids), _AT_ONCE):
        found = samples.with_ids(connection, ids[start : start + _AT_ONCE])
        for sample, shown in zip(found, views(connection, found), strict=True):
            if not caught_up and _is_merely_silent(sample) and samples.box_of(connection, sample.row):
                awaited.keep(connection, shown.id, sample.open_until)
            else:
                _announce(connection, sample, shown)


def expiries(database: Database) -> None:
    """Of this service's own samples. It writes only when one is due."""
    if due := awaited.due(database):
        with database.write() as connection:
            verdicts(connection, due)


def _is_merely_silent(sample: Sample) -> bool:
    return sample.state() == "expired" and not (sample.last("override") or sample.last("interrupted"))


def _gist(shown: SampleView) -> str:
    """A LIMS keeps a verdict's amounts and reason too, so other grounds for the same verdict are news."""
    if shown.verdict in ("pending", "cancelled"):
        return shown.verdict
    overridden = [shown.override.verdict, shown.override.reason] if shown.override else []
    grounds = " ".join([*(each["id"] for each in shown.replicates), *overridden])
    return f"{shown.verdict} {hashlib.sha256(grounds.encode()).hexdigest()[:16]}"


def _announce(connection: Connection, sample: Sample, shown: SampleView) -> None:
    # `pending` is news only where it takes a verdict back.
    if shown.verdict != "pending" or feed.last_gist(connection, "sample.verdict", shown.id):
        feed.add(connection, "sample.verdict", shown.id, _gist(shown), shown.model_dump(mode="json"))
    if sample.entry and (shown.state == "cancelled" or (shown.state == "expired" and not shown.override)):
        worklist.give_back(connection, shown.id)
    elif sample.entry:
        worklist.take(connection, sample.entry, shown.id)
    if shown.state == "open":
        awaited.keep(connection, shown.id, sample.open_until)
    elif shown.verdict == "on_hold":
        awaited.keep(connection, shown.id, None)
    else:
        awaited.drop(connection, shown.id)


@reads
def hold(connection: Connection, hold_id: str) -> HoldView:
    began = checks.hold(connection, hold_id)
    released = checks.releases(connection, [hold_id]).get(hold_id)
    return HoldView(**checks.describe(began) | {"released": released}, instrument=began.instrument)


def hold_began(connection: Connection, hold_id: str) -> None:
    feed.add(connection, "hold.began", hold_id, "", {**hold(connection, hold_id), "released": None})


def hold_released(connection: Connection, hold_id: str) -> None:
    shown = hold(connection, hold_id)
    feed.add(connection, "hold.released", hold_id, "", dict(shown))
    verdicts(connection, awaited.on(connection, shown["instrument"]))


def condition(status: str, overdue: bool) -> str:
    """What makes an instrument's state news. Being busy does not, as it comes with every scan."""
    return ("fault" if status == "fault" else "working") + (", overdue" if overdue else "")


@writes
def instrument_state(connection: Connection, shown: dict[str, Any]) -> None:
    gist = condition(shown["status"], shown.get("overdue", False))
    feed.add(connection, "instrument.state", shown["id"], gist, shown)
