"""A box's records and reports as events on its hub's feed."""

from specsort.edge import boxes
from specsort.edge.messages import BoxReport
from specsort.lab import announcing
from specsort.store import awaited, checks, feed
from specsort.store.checks import check_events
from specsort.store.database import Connection
from specsort.store.samples import sample_events, samples
from specsort.store.streams import Row, Stream


def announce(connection: Connection, stream: Stream, rows: list[Row]) -> None:
    """Put on the hub's feed what a box's new records have changed."""
    if stream.table is samples:
        announcing.verdicts(connection, (row["id"] for row in rows))
    elif stream.table is sample_events:
        announcing.verdicts(connection, dict.fromkeys(row["sample_id"] for row in rows))
    elif stream.table is check_events:
        for row in rows:
            if row["kind"] == "hold":
                announcing.hold_began(connection, row["id"])
            elif row["kind"] == "release" and checks.is_hold(connection, row["hold_id"]):
                announcing.hold_released(connection, row["hold_id"])


def announce_report(connection: Connection, box: str, report: BoxReport) -> None:
    """The same for a check-in. A box's samples expire only once it has nothing left to send."""
    if not report.backlog:
        announcing.verdicts(connection, awaited.due(connection, box), caught_up=True)
    for each in report.instruments:
        name = f"{box}/{each.id}"
        if feed.last_gist(connection, "instrument.state", name) != announcing.condition(each.status, False):
            shown = next(one for one in boxes.get(connection, box).instruments if one.id == each.id)
            announcing.instrument_state(connection, shown.model_dump(mode="json") | {"id": name})
