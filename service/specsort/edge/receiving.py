"""The hub's side of forwarding. A batch is stored whole or not at all, and only ever adds rows."""

import re
from typing import cast

import msgspec

from specsort.edge import events, measurements, news
from specsort.edge.batches import MAX_ROWS, Batch
from specsort.edge.messages import MAX_TEXT, BatchReceipt
from specsort.errors import UnavailableError
from specsort.lab import announcing, replicates
from specsort.metrics import count_results
from specsort.records import Result
from specsort.store import boxes, forwarding, labels, ownership, samples, streams
from specsort.store.database import Connection, Database
from specsort.store.inserts import insert_rows
from specsort.store.models import Models
from specsort.store.streams import RESULTS, SAMPLE_EVENTS, Row, Stream, checked
from specsort_models.errors import DataError

_ID = re.compile("[0-9a-f]{32}")


def receive(database: Database, models: Models, box: str, batch: Batch) -> BatchReceipt:
    stream = streams.named(batch.stream)
    rows = batch.rows if stream is RESULTS else checked(stream.table, batch.rows)
    try:
        return _take(database, models, box, stream, batch)
    except Exception as error:
        # The box gives up on a record only once it has failed alone.
        if stream is SAMPLE_EVENTS and len(rows) == 1 and not isinstance(error, UnavailableError):
            news.announce_refusal(database, box, rows[0])
        raise


def _take(database: Database, models: Models, box: str, stream: Stream, batch: Batch) -> BatchReceipt:
    rows = batch.rows
    if stream is not RESULTS:
        events.check_details(rows)
    elif (copies := measurements.model_copies(models, box, batch.models)) is None:
        return BatchReceipt(status="models_needed")
    else:
        raw = measurements.prepare(box, batch, copies)
    with ownership.refusing_bad_values(), database.write() as connection:
        if batch.after and not ownership.is_known(connection, box, stream, batch.after):
            return BatchReceipt(status="gap")
        ids = [row["id"] for row in rows]
        here = ownership.stored(connection, box, stream, ids)
        new, added = [row for row in rows if row["id"] not in here], []
        if stream is RESULTS:
            added = measurements.store(connection, box, cast(list[Result], new), raw)
        elif new:
            _store_records(connection, box, stream, new)
            news.announce(connection, stream, new, set(batch.unfinished))
        if stream is SAMPLE_EVENTS:  # an earlier batch may have left a verdict to events that are here
            repeated = {row["sample_id"] for row in rows if row["id"] in here}
            announcing.verdicts(connection, repeated, set(batch.unfinished))
        forwarding.clear_refusals(connection, box, ids)
        _note_refusal(connection, box, batch)
        boxes.note_contact(connection, box)
    count_results(added)
    return BatchReceipt(status="stored")


def _store_records(connection: Connection, box: str, stream: Stream, rows: list[Row]) -> None:
    for column, table in stream.references.items():
        ids = {row[column] for row in rows} - {None}
        if table is stream.table:
            ids -= {row["id"] for row in rows}
        resolved = ownership.resolve(connection, box, table, ids)
        for row in rows:
            row[column] = resolved.get(row[column], row[column])
    if stream is SAMPLE_EVENTS:
        _resolve_results(connection, box, [row["details"] for row in rows if "result_id" in row["details"]])
    for row in rows:
        ownership.mark(box, row)
        row.update(dict.fromkeys(stream.local))
        # The subject of an audit entry is an id, or the name of something on the box.
        if "subject" in row and not _ID.fullmatch(row["subject"]):
            row["subject"] = f"{box}/{row['subject']}"
    insert_rows(connection, stream.table, rows)
    if stream is SAMPLE_EVENTS:
        _follow_moves(connection, rows)
    elif stream.table is labels.labels:
        labels.follow(connection, rows)


def _follow_moves(connection: Connection, rows: list[Row]) -> None:
    for row in rows:
        if row["kind"] == "detached" or (row["kind"] == "replicate" and row["details"].get("attached_by")):
            replicates.follow(
                connection, samples.get(connection, row["sample_id"]), row["details"]["result_id"]
            )


def _resolve_results(connection: Connection, box: str, mentions: list[Row]) -> None:
    """A replicate waits for its result, and counts for no result of anybody else's."""
    resolved = ownership.resolve(
        connection, box, RESULTS.table, {str(each["result_id"]) for each in mentions}
    )
    for each in mentions:
        each["result_id"] = resolved[str(each["result_id"])]
        if each.get("attached_by"):
            each["attached_by"] = f"{box}/{each['attached_by']}"


def _note_refusal(connection: Connection, box: str, batch: Batch) -> None:
    if refusal := batch.refusal:
        if not 0 <= refusal.last - refusal.first < 100 * MAX_ROWS:
            raise DataError("A refusal's first and last record do not fit together.")
        refusal.reason = refusal.reason[:MAX_TEXT]
        forwarding.note_refusal(connection, box, batch.stream, **msgspec.structs.asdict(refusal))
