"""Batch clustering."""

from fastapi import APIRouter, Request
from starlette.concurrency import run_in_threadpool

from specsort.api import parameters, uploads
from specsort.api.access import Operator, TheService
from specsort.api.replies import Json
from specsort.ingest.bodies import JsonSpectra, parse_body
from specsort_drivers.formats import read_files

router = APIRouter(tags=["classify"])


@router.post("/models/{name}/cluster", openapi_extra=uploads.json_or_form(JsonSpectra.model_json_schema()))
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
    sent = await uploads.receive(request) if parameters.is_upload(request) else await request.body()

    def work() -> Json:
        from specsort_models.clustering.batch import cluster_with_model

        version = service.models.get(name)
        spectra = (
            parse_body(sent, version.model).spectra
            if isinstance(sent, bytes)
            else read_files(sent.files, sent.options)
        )
        batch = cluster_with_model(version.model, spectra, method=method, m=m)
        return Json(vars(batch) | {"model": name, "model_version": version.version})

    return await run_in_threadpool(work)
