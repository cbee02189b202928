"""Batch clustering."""

from typing import Any

from fastapi import APIRouter, Request
from starlette.concurrency import run_in_threadpool

from specsort.api import uploads
from specsort.api.access import Operator, TheService
from specsort.api.json_spectra import JsonSpectra, parse_spectra
from specsort.api.replies import Json
from specsort_drivers.formats import read_files

_BODY = {
    "required": True,
    "content": {
        "application/json": {"schema": JsonSpectra.model_json_schema()},
        "multipart/form-data": {"schema": uploads.form_schema()},
    },
}

router = APIRouter(tags=["classify"])


@router.post("/models/{name}/cluster", openapi_extra={"requestBody": _BODY})
async def cluster_batch(
    name: str,
    request: Request,
    service: TheService,
    _: Operator,
    method: str | None = None,
    m: float | None = None,
) -> Json:
    """Cluster the spectra together in the model's feature space, optionally by another method or fuzzifier.

    Each answer depends on the rest of the batch, so it has no verdict, and nothing is stored.
    """
    sent = await uploads.receive(request) if uploads.is_upload(request) else await request.body()
    changes: dict[str, Any] = {
        key: value for key, value in (("method", method), ("m", m)) if value is not None
    }

    def work() -> Json:
        from specsort_models.clustering.batch import cluster_with_model

        version = service.models.get(name)
        spectra = (
            parse_spectra(sent, version.model)
            if isinstance(sent, bytes)
            else read_files(sent.files, sent.options)
        )
        batch = cluster_with_model(version.model, spectra, **changes)
        return Json(vars(batch) | {"model": name, "model_version": version.version})

    return await run_in_threadpool(work)
