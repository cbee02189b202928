"""Put a verdict, a hold or an instrument's state on the feed, in the transaction that changed it."""

import hashlib
import itertools
from collections.abc import Collection, Iterable
from operator import attrgetter
from typing import Any

from specsort.lab.verdict import SampleView, twins_of, views
from specsort.records import Hold
from specsort.store import awaited, checks, feed, samples, worklist
from specsort.store.database import Connection, Database, reads, writes
from specsort.store.samples import Sample

_AT_ONCE = 200


class HoldView(Hold):
    instrument: str


def verdict(connection: Connection, sample_id: str) -> SampleView:
    """Call it after any change to a sample."""
    [shown] = _announce_all(connection, [samples.get(connection, sample_id)], ())
    return shown


def verdicts(connection: Connection, sample_ids: Iterable[str], unfinished: Collection[str] = ()) -> None:
    """`unfinished` names the samples and holds of which a box has more to send. Their verdicts wait."""
    ids = list(sample_ids)
    for start in range(0, len(ids), _AT_ONCE):
        _announce_all(connection, samples.with_ids(connection, ids[start : start + _AT_ONCE]), unfinished)


def expiries(database: Database) -> None:
    """Of this service's own samples. It writes only when one is due."""
    if due := awaited.due(database):
        with database.write() as connection:
            verdicts(connection, due)


def _announce_all(
    connection: Connection, found: list[Sample], unfinished: Collection[str]
) -> list[SampleView]:
    found = awaited.marked(connection, found)
    all_shown = views(connection, found)
    for sample, shown in zip(found, all_shown, strict=True):
        is_news = _tell(connection, sample, shown, unfinished)
        _keep_track(connection, sample, shown)
        for twin in twins_of(connection, sample):
            [its] = views(connection, [twin])
            # A LIMS that goes by its reference must hear last of the sample that stands.
            _tell(connection, twin, its, unfinished, again=is_news and sample.given_up)
            _keep_track(connection, twin, its)
    return all_shown


def _gist(shown: SampleView, cause: str) -> str:
    """A LIMS keeps a verdict's amounts and reason too, so other grounds for the same verdict are news."""
    if shown.verdict in ("pending", "cancelled"):
        return shown.verdict
    return f"{shown.verdict} {hashlib.sha256(cause.encode()).hexdigest()[:16]}"


def _cause(sample: Sample, shown: SampleView) -> str:
    """The records that a verdict rests on, however they were batched. A second click is none of them."""
    events = (event for event in sample.events if event.kind not in ("skipped", "closed"))
    firsts = [next(same).id for _, same in itertools.groupby(events, attrgetter("kind", "details"))]
    releases = [each["hold"]["released"] for each in shown.replicates if "hold" in each]
    return " ".join([*firsts, *(release["at"] for release in releases if release)])


def _tell(
    connection: Connection,
    sample: Sample,
    shown: SampleView,
    unfinished: Collection[str],
    *,
    again: bool = False,
) -> bool:
    holds = [each["hold"]["id"] for each in shown.replicates if shown.verdict == "on_hold" and each["held"]]
    if any(id_ in unfinished for id_ in (shown.id, *holds)):
        return False
    # `pending` is news only where it takes a verdict back.
    if shown.verdict == "pending" and not feed.last_gist(connection, "sample.verdict", shown.id):
        return False
    cause = _cause(sample, shown)
    # With twins, its own records do not decide the verdict, so they cannot give the id.
    told = _gist(shown, cause), shown.model_dump(mode="json"), None if sample.twins else cause
    return feed.add(connection, "sample.verdict", shown.id, *told, again=again)


def _keep_track(connection: Connection, sample: Sample, shown: SampleView) -> None:
    if sample.entry and sample.given_up:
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
    feed.add(connection, "hold.began", hold_id, "", {**hold(connection, hold_id), "released": None}, "")


def hold_released(connection: Connection, hold_id: str) -> None:
    shown = hold(connection, hold_id)
    feed.add(
        connection, "hold.released", hold_id, "", dict(shown), shown["released"] and shown["released"]["at"]
    )
    verdicts(connection, awaited.on(connection, shown["instrument"]))


def condition(status: str, overdue: bool) -> str:
    """What makes an instrument's state news. Being busy does not, as it comes with every scan."""
    return ("fault" if status == "fault" else "working") + (", overdue" if overdue else "")


@writes
def instrument_state(connection: Connection, shown: dict[str, Any]) -> None:
    gist = condition(shown["status"], shown.get("overdue", False))
    feed.add(connection, "instrument.state", shown["id"], gist, shown)
