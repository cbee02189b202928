"""What a hub does when a box calls."""

import threading
from datetime import UTC, datetime

from specsort.edge import batches, lost_standards, news, standing, worklists
from specsort.edge.messages import PROTOCOL, BatchReceipt, BoxReport, Instructions, Refused
from specsort.edge.receiving import receive
from specsort.errors import ConflictError, ForbiddenError, UnavailableError
from specsort.store import backups, boxes, forwarding, instrument_names
from specsort.store.database import Connection, Database, reads, writes
from specsort.store.models import Models
from specsort.store.streams import RESULTS

# A batch that came in pieces can be many times larger than a request, so one is in memory at a time.
_assembling = threading.Lock()


@reads
def instructions(connection: Connection, box: str) -> Instructions:
    heard = boxes.get(connection, box).last_contact
    return Instructions.model_validate(
        {
            "box": box,
            "models": boxes.assigned(connection, box),
            "refused": forwarding.count_refused(connection, box),
            "backed_up": backups.latest(connection, box) or None,
            "silent_seconds": heard and (datetime.now(UTC) - datetime.fromisoformat(heard)).total_seconds(),
        }
    )


@writes
def check_in(connection: Connection, box: str, report: BoxReport) -> Instructions:
    require_protocol(report.protocol)
    news.announce_expiries(connection, box, report)
    boxes.note_report(connection, box, report.model_dump())
    for each in report.instruments:
        instrument_names.join(connection, f"{box}/{each.id}", [f"{box}/{name}" for name in each.former_names])
    news.announce_instruments(connection, box, report)
    answer = instructions(connection, box)
    answer.retry = [Refused(**row) for row in forwarding.take_due_refusals(connection, box)]
    answer.refused_results = forwarding.refused_spans(connection, box, RESULTS.name)
    answer.worklist = worklists.unless_known(connection, box, report.worklist)
    answer.standing = standing.on_hub(connection, box, (each.id for each in report.instruments))
    answer.standardised = lost_standards.on_hub(connection, box, (each.id for each in report.instruments))
    return answer


def assigned_model(database: Database, models: Models, box: str, name: str, version: int) -> bytes:
    if not any((each["name"], each["version"]) == (name, version) for each in boxes.assigned(database, box)):
        raise ForbiddenError(f"Version {version} of {name!r} is not assigned to {box}.")
    return models.content(name, version)


@writes
def keep_piece(connection: Connection, box: str, position: int, piece: bytes) -> None:
    forwarding.add_piece(connection, box, position, piece)
    boxes.note_contact(connection, box)


def take_batch(
    database: Database, models: Models, box: str, pieces: int, end: bytes, crc32: int
) -> BatchReceipt:
    """`end` follows so many pieces that were kept before."""
    if not pieces:
        if batches.checksum(end) != crc32:
            raise UnavailableError("The batch was damaged on its way. Send it again.")
        return receive(database, models, box, batches.decode(end))
    if not _assembling.acquire(timeout=20):
        raise UnavailableError("The hub is storing another long batch. Try again.")
    try:
        with database.write() as connection:
            body = b"".join([*forwarding.read_pieces(connection, box, pieces), end])
            forwarding.drop_pieces(connection, box)
        return take_batch(database, models, box, 0, body, crc32)
    finally:
        _assembling.release()


def require_protocol(protocol: int) -> None:
    if protocol != PROTOCOL:
        older = "box" if protocol < PROTOCOL else "hub"
        raise ConflictError(
            f"The box and the hub run releases that cannot work together. Upgrade the {older}."
        )
