"""What an edge box calls on its hub. The key says which box it is, and can do nothing else."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request
from starlette.concurrency import run_in_threadpool

from specsort.api.access import Edge, TheService
from specsort.api.replies import Download
from specsort.edge import batches, hub
from specsort.edge.batches import MAX_PIECES, PIECE_BYTES
from specsort.edge.messages import BatchReceipt, BoxReport, Instructions, RecordIds
from specsort.store import ownership, streams
from specsort_models.errors import LimitError

_BATCH = {
    "requestBody": {
        "required": True,
        "content": {batches.MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}}},
    }
}
router = APIRouter(prefix="/hub", tags=["hub"])


@router.get("/orders")
def read_orders(service: TheService, box: Edge) -> Instructions:
    """What a check-in would answer. It changes nothing."""
    return hub.instructions(service.database, box.name)


@router.post("/check-in")
def check_in(report: BoxReport, service: TheService, box: Edge) -> Instructions:
    return hub.check_in(service.database, box.name, report)


@router.post("/known")
def find_known_records(asked: RecordIds, service: TheService, box: Edge) -> RecordIds:
    """Those of the records that the hub has, or lists as refused."""
    known = {
        name: record_id
        for name, record_id in asked.ids.items()
        if ownership.is_known(service.database, box.name, streams.named(name), record_id)
    }
    return RecordIds(ids=known)


@router.get("/models/{name}/{version}", response_class=Download)
def download_assigned_model(name: str, version: int, service: TheService, box: Edge) -> Download:
    return Download(hub.assigned_model(service.database, service.models, box.name, name, version))


@router.put("/pieces/{position}", status_code=204, openapi_extra=_BATCH)
async def add_piece(
    position: Annotated[int, Path(ge=0, lt=MAX_PIECES)], request: Request, service: TheService, box: Edge
) -> None:
    """Keep a piece of a batch that is too long for one request, in place of any from that position on."""
    await run_in_threadpool(hub.keep_piece, service.database, box.name, position, await _piece(request))


@router.post("/batches", openapi_extra=_BATCH)
async def add_batch(
    request: Request,
    service: TheService,
    box: Edge,
    protocol: int,
    crc32: Annotated[int, Query(description="Of the whole batch.")],
    pieces: Annotated[int, Query(ge=0, lt=MAX_PIECES, description="How many came before this body.")] = 0,
) -> BatchReceipt:
    """Store a box's records, skipping those that are here. The reply comes after a durable commit."""
    hub.require_protocol(protocol)
    body = await _piece(request)
    return await run_in_threadpool(
        hub.take_batch, service.database, service.models, box.name, pieces, body, crc32
    )


async def _piece(request: Request) -> bytes:
    if len(body := await request.body()) > PIECE_BYTES:
        raise LimitError(f"A piece of a batch may have at most {PIECE_BYTES >> 20} MiB.")
    return body
