"""What an edge box calls on its hub. The key says which box it is, and can do nothing else."""

import threading
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Path, Query, Request
from starlette.concurrency import run_in_threadpool

from specsort.api.access import Edge, TheService
from specsort.api.replies import Download
from specsort.edge import batches, receiving, streams
from specsort.edge.batches import MAX_PIECES, PIECE_BYTES
from specsort.edge.messages import PROTOCOL, Orders, Outcome, RecordIds, Refused, Report
from specsort.errors import ConflictError, ForbiddenError, UnavailableError
from specsort.service import Service
from specsort.store import boxes, forwarding
from specsort_models.errors import LimitError

_BATCH = {
    "requestBody": {
        "required": True,
        "content": {batches.MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}}},
    }
}
# A batch that came in pieces can be many times larger than a request, so one is in memory at a time.
_assembling = threading.Lock()

router = APIRouter(prefix="/hub", tags=["hub"])


@router.get("/orders")
def read_orders(service: TheService, box: Edge) -> Orders:
    """What a check-in would answer. It changes nothing."""
    with service.database.read() as connection:
        return _orders(connection, box.name)


@router.post("/check-in")
def check_in(report: Report, service: TheService, box: Edge) -> Orders:
    _require_protocol(report.protocol)
    with service.database.write() as connection:
        boxes.note_report(connection, box.name, report.model_dump())
        orders = _orders(connection, box.name)
        orders.retry = [Refused(**row) for row in forwarding.take_due_refusals(connection, box.name)]
    return orders


@router.post("/known")
def find_known_records(asked: RecordIds, service: TheService, box: Edge) -> RecordIds:
    """Those of the records that the hub has, or lists as refused."""
    with service.database.read() as connection:
        known = {
            name: record_id
            for name, record_id in asked.ids.items()
            if receiving.is_known(connection, box.name, streams.named(name), record_id)
        }
    return RecordIds(ids=known)


@router.get("/models/{name}/{version}", response_class=Download)
def download_assigned_model(name: str, version: int, service: TheService, box: Edge) -> Download:
    with service.database.read() as connection:
        assigned = boxes.assigned(connection, box.name)
    if not any((each["name"], each["version"]) == (name, version) for each in assigned):
        raise ForbiddenError(f"Version {version} of {name!r} is not assigned to {box.name}.")
    return Download(service.models.content(name, version))


@router.put("/pieces/{position}", status_code=204, openapi_extra=_BATCH)
async def add_piece(
    position: Annotated[int, Path(ge=0, lt=MAX_PIECES)], request: Request, service: TheService, box: Edge
) -> None:
    """Keep a piece of a batch that is too long for one request, in place of any from that position on."""

    def keep(piece: bytes) -> None:
        with service.database.write() as connection:
            forwarding.add_piece(connection, box.name, position, piece)
            boxes.note_contact(connection, box.name)

    await run_in_threadpool(keep, await _piece(request))


@router.post("/batches", openapi_extra=_BATCH)
async def add_batch(
    request: Request,
    service: TheService,
    box: Edge,
    protocol: int,
    crc32: Annotated[int, Query(description="Of the whole batch.")],
    pieces: Annotated[int, Query(ge=0, lt=MAX_PIECES, description="How many came before this body.")] = 0,
) -> Outcome:
    """Store a box's records, skipping those that are here. The reply comes after a durable commit."""
    _require_protocol(protocol)
    body = await _piece(request)
    if pieces:
        return await run_in_threadpool(_assemble, service, box.name, pieces, body, crc32)
    return await run_in_threadpool(_receive, service, box.name, body, crc32)


async def _piece(request: Request) -> bytes:
    if len(body := await request.body()) > PIECE_BYTES:
        raise LimitError(f"A piece of a batch may have at most {PIECE_BYTES >> 20} MiB.")
    return body


def _assemble(service: Service, box: str, pieces: int, end: bytes, crc32: int) -> Outcome:
    if not _assembling.acquire(timeout=20):
        raise UnavailableError("The hub is storing another long batch. Try again.")
    try:
        with service.database.write() as connection:
            body = b"".join([*forwarding.read_pieces(connection, box, pieces), end])
            forwarding.drop_pieces(connection, box)
        return _receive(service, box, body, crc32)
    finally:
        _assembling.release()


def _receive(service: Service, box: str, body: bytes, crc32: int) -> Outcome:
    if batches.checksum(body) != crc32:
        raise UnavailableError("The batch was damaged on its way. Send it again.")
    return receiving.receive(service.database, service.models, box, batches.decode(body))


def _orders(connection: sa.Connection, box: str) -> Orders:
    refused = forwarding.count_refused(connection, box)
    return Orders.model_validate({"box": box, "models": boxes.assigned(connection, box), "refused": refused})


def _require_protocol(protocol: int) -> None:
    if protocol != PROTOCOL:
        older = "box" if protocol < PROTOCOL else "hub"
        raise ConflictError(
            f"The box and the hub run releases that cannot work together. Upgrade the {older}."
        )
