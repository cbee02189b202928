"""A box's records and reports as events on its hub's feed."""

from specsort.edge import boxes, worklists
from specsort.edge.messages import BoxReport
from specsort.lab import announcing
from specsort.store import awaited, checks, feed, samples
from specsort.store.boxes import get as box_row
from specsort.store.database import Connection, writes
from specsort.store.streams import CHECK_EVENTS, SAMPLE_EVENTS, SAMPLES, Row, Stream


def announce(connection: Connection, stream: Stream, rows: list[Row], unfinished: set[str]) -> None:
    """Put on the hub's feed what a box's new records have changed."""
    if stream is SAMPLES:
        _await_and_announce(connection, [row["id"] for row in rows], unfinished)
    elif stream is SAMPLE_EVENTS:
        for row in rows:
            if row["kind"] == "ordered":
                worklists.note_doubts(connection, row["sample_id"])
        changed = dict.fromkeys(row["sample_id"] for row in rows if row["kind"] != "skipped")
        _await_and_announce(connection, list(changed), unfinished)
    elif stream is CHECK_EVENTS:
        for row in rows:
            if row["kind"] == "hold":
                announcing.hold_began(connection, row["id"])
            elif row["kind"] == "release" and checks.is_hold(connection, row["hold_id"]):
                announcing.hold_released(connection, row["hold_id"])


def _await_and_announce(connection: Connection, sample_ids: list[str], unfinished: set[str]) -> None:
    """However old the records are, the box may have more."""
    for sample_id in sample_ids:
        awaited.keep(connection, sample_id, "")
    announcing.verdicts(connection, sample_ids, unfinished)


@writes
def announce_refusal(connection: Connection, box: str, event: Row) -> None:
    """Without one of its events, a sample has no verdict. The box will send it again."""
    sample = samples.find(connection, id=event["sample_id"])
    if event["kind"] != "skipped" and not (sample and samples.box_of(connection, sample.row) != box):
        samples.note_refused(connection, event["sample_id"], event["id"])
        announcing.verdicts(connection, [event["sample_id"]])


def announce_expiries(connection: Connection, box: str, report: BoxReport) -> None:
    """A box's samples expire only once it has sent all of them, and no longer has them open."""
    # Release 0.1 names none, and learns that its hub was restored only after its first check-in.
    if report.open_samples is None and (report.backlog or not boxes.is_online(box_row(connection, box))):
        return
    ended = [id_ for id_ in awaited.due(connection, box) if id_ not in (report.open_samples or ())]
    for sample_id in ended:
        awaited.drop(connection, sample_id)
    announcing.verdicts(connection, ended)


def announce_instruments(connection: Connection, box: str, report: BoxReport) -> None:
    for each in report.instruments:
        name = f"{box}/{each.id}"
        if feed.last_gist(connection, "instrument.state", name) != announcing.condition(each.status, False):
            shown = next(one for one in boxes.get(connection, box).instruments if one.id == each.id)
            announcing.instrument_state(connection, shown.model_dump(mode="json") | {"id": name})
