"""The hub's side of forwarding. A batch is stored whole or not at all, and only ever adds rows."""

import re
from collections.abc import Collection

import msgspec
import sqlalchemy as sa

from specsort.edge import events, measurements, ownership, streams
from specsort.edge.batches import MAX_ROWS, Batch, Row, checked
from specsort.edge.messages import MAX_TEXT, Outcome
from specsort.edge.streams import RESULTS, Stream
from specsort.metrics import count_results
from specsort.store import boxes, forwarding
from specsort.store.database import Database
from specsort.store.models import Models
from specsort.store.samples import sample_events
from specsort_models.errors import DataError

_ID = re.compile("[0-9a-f]{32}")


def receive(database: Database, models: Models, box: str, batch: Batch) -> Outcome:
    stream = streams.named(batch.stream)
    if stream is not RESULTS:
        rows = checked(stream.table, batch.rows)
        events.check_details(rows)
    elif (copies := measurements.model_copies(models, box, batch.models)) is None:
        return Outcome(status="models_needed")
    else:
        rows, raw = measurements.prepare(box, batch, copies)
    added = []
    try:
        with database.write() as connection:
            if batch.after and not is_known(connection, box, stream, batch.after):
                return Outcome(status="gap")
            ids = [row["id"] for row in rows]
            here = _stored(connection, box, stream, ids)
            new = [row for row in rows if row["id"] not in here]
            if stream is RESULTS:
                added = measurements.store(connection, box, new, raw)
            elif new:
                _store_records(connection, box, stream, new)
            forwarding.clear_refusals(connection, box, ids)
            _note_refusal(connection, box, batch)
            boxes.note_contact(connection, box)
    except sa.exc.StatementError as error:  # the database answers, but will not have these values
        raise DataError(f"The hub cannot store it: {str(error.orig).splitlines()[0]}") from error
    except OverflowError as error:  # SQLite's way to say the same
        raise DataError("The hub cannot store it: a number is too large.") from error
    count_results(added)
    return Outcome(status="stored")


def is_known(connection: sa.Connection, box: str, stream: Stream, record_id: str) -> bool:
    """Whether the hub has the record, or lists it as refused."""
    refused = sa.select(forwarding.refusals.c.id).filter_by(box=box, id=record_id)
    return bool(_stored(connection, box, stream, [record_id]) or connection.scalar(refused))


def _stored(connection: sa.Connection, box: str, stream: Stream, ids: Collection[str]) -> set[str]:
    column = stream.table.c.id
    stored = connection.scalars(sa.select(column).where(column.in_(ids)))
    return {*stored, *forwarding.first_ids(connection, box, ids)}


def _store_records(connection: sa.Connection, box: str, stream: Stream, rows: list[Row]) -> None:
    for column, table in stream.references.items():
        ids = {row[column] for row in rows} - {None}
        if table is stream.table:
            ids -= {row["id"] for row in rows}
        resolved = ownership.resolve(connection, box, table, ids)
        for row in rows:
            row[column] = resolved.get(row[column], row[column])
    if stream.table is sample_events:
        _resolve_results(connection, box, [row["details"] for row in rows if "result_id" in row["details"]])
    for row in rows:
        ownership.mark(box, row)
        row.update(dict.fromkeys(stream.local))
        # The subject of an audit entry is an id, or the name of something on the box.
        if "subject" in row and not _ID.fullmatch(row["subject"]):
            row["subject"] = f"{box}/{row['subject']}"
    connection.execute(stream.table.insert(), rows)


def _resolve_results(connection: sa.Connection, box: str, mentions: list[Row]) -> None:
    """A replicate waits for its result, and counts for no result of anybody else's."""
    resolved = ownership.resolve(
        connection, box, RESULTS.table, {str(each["result_id"]) for each in mentions}
    )
    for each in mentions:
        each["result_id"] = resolved[str(each["result_id"])]


def _note_refusal(connection: sa.Connection, box: str, batch: Batch) -> None:
    if refusal := batch.refusal:
        if not 0 <= refusal.last - refusal.first < 100 * MAX_ROWS:
            raise DataError("A refusal's first and last record do not fit together.")
        refusal.reason = refusal.reason[:MAX_TEXT]
        forwarding.note_refusal(connection, box, batch.stream, **msgspec.structs.asdict(refusal))
