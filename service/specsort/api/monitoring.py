"""/health and /metrics."""

import prometheus_client as prometheus
from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from specsort import metrics
from specsort.acquisition import bench
from specsort.api.access import TheService, Viewer
from specsort.errors import UnavailableError
from specsort.store.schema import ping

router = APIRouter(tags=["monitoring"])


@router.get("/health", openapi_extra={"security": []})
def health(service: TheService) -> dict[str, str]:
    """200 while the database answers, else 503. Needs no key, and so names no cause."""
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
    return PlainTextResponse(prometheus.generate_latest(), media_type=prometheus.CONTENT_TYPE_LATEST)
