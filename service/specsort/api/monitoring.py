"""/health and /metrics."""

import math
from contextlib import suppress

import prometheus_client as prometheus
from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from specsort import metrics
from specsort.acquisition import bench
from specsort.api.access import TheService, Viewer
from specsort.api.routes.drift import watched
from specsort.disk import space
from specsort.errors import UnavailableError
from specsort.outputs.states import set_gauges
from specsort.store.schema import ping

router = APIRouter(tags=["monitoring"])


@router.get("/health", openapi_extra={"security": []})
def health(service: TheService) -> dict[str, str]:
    """200 while the database answers and no disk is full, else 503. Needs no key, and so says little."""
    if space.is_full(service.settings.data_dir, service.database):
        raise UnavailableError("The disk is full.")
    try:
        ping(service.database)
    except UnavailableError:
        raise UnavailableError("The database is not available.") from None
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
def read_metrics(service: TheService, _: Viewer) -> PlainTextResponse:
    """Prometheus metrics of this process."""
    for instrument in service.instruments:
        metrics.INSTRUMENT_OK.labels(instrument.name).set(bench.is_fit(service.instruments, instrument.name))
    found = space.measure(service.settings.data_dir, service.database)
    metrics.DISK_FREE.set(found.free_bytes)
    metrics.DISK_DAYS_LEFT.set(math.inf if found.days_left is None else found.days_left)
    metrics.DISK_FULL.set(found.status == "full")
    metrics.DATABASE_BYTES.set(math.nan if found.database_bytes is None else found.database_bytes)
    with suppress(UnavailableError):
        metrics.RETENTION_OK.set(not service.retention.state().problem)
        for drift in watched(service):
            metrics.INSTRUMENT_DRIFT.labels(drift.instrument).set(drift.needs_attention)
    set_gauges(service.outputs.states())
    return PlainTextResponse(prometheus.generate_latest(), media_type=prometheus.CONTENT_TYPE_LATEST)
