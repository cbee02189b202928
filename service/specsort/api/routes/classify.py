"""Classify spectra sent as JSON or as files.

Benches call this route far more than any other, so the gateway calls it directly: FastAPI's routing costs
as much as parsing, classifying and storing a spectrum. A small request stays on the event loop.
"""

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from specsort.api import uploads
from specsort.api.access import TheService, require
from specsort.api.idempotency import arrival_key
from specsort.api.problems import problem
from specsort.api.replies import Json
from specsort.api.schemas import Results
from specsort.ingest import Arrival, fingerprint
from specsort.ingest.json_spectra import JsonSpectra, parse_spectra
from specsort.records import Result
from specsort.review.reclassifying import reclassify
from specsort.roles import Role
from specsort.service import Service
from specsort.store.models import ModelVersion
from specsort_drivers.formats import read_bytes

_INLINE_BYTES = 100_000
_SAMPLE = {"type": "string", "description": "Replaces the files' sample ids."}
_KEY = {"name": "Idempotency-Key", "in": "header", "schema": {"type": "string", "maxLength": 255}}
_DESCRIPTION = uploads.json_or_form(JsonSpectra.model_json_schema(), sample=_SAMPLE) | {"parameters": [_KEY]}

router = APIRouter(tags=["classify"])


@router.post("/models/{name}/classify", response_model=Results, openapi_extra=_DESCRIPTION)
async def classify(name: str, request: Request, service: TheService) -> Response:
    """Store spectra and classify them with the model's active version.

    The reply comes after a durable commit. Spectra on an axis that the model cannot use are stored too;
    the reply is then 422, and still holds `results`.
    """
    caller = require(request, Role.OPERATOR)
    version = service.models.peek(name) or await run_in_threadpool(service.models.get, name)
    key = arrival_key(caller, request.headers.get("idempotency-key"))
    if uploads.is_upload(request):
        upload = await uploads.receive(request)
        results = await run_in_threadpool(_classify_files, service, version, upload, caller.name, key)
    else:
        results = await _classify_json(service, version, await request.body(), caller.name, key)
    for result in results:
        if "error" in result:
            return problem(422, result["reason"], results=results)
    return Json({"results": results})


async def _classify_json(
    service: Service, version: ModelVersion, body: bytes, actor: str, key: str | None
) -> list[Result]:
    def arrival() -> Arrival:
        parts = [parse_spectra(body, version.model)]
        same = fingerprint(version.name, body) if key else None
        return Arrival(parts, version, original=body, actor=actor, key=key and f"{key}\n0", fingerprint=same)

    if len(body) > _INLINE_BYTES:
        return await run_in_threadpool(lambda: service.ingest(arrival()))
    return await service.ingest.in_loop(arrival())


def _classify_files(
    service: Service, version: ModelVersion, upload: uploads.Upload, actor: str, key: str | None
) -> list[Result]:
    sample = upload.fields.get("sample")
    contents = [fingerprint(name, content, sample, upload.options) for name, content in upload.files]
    whole = fingerprint(version.name, *contents) if key else None
    arrivals = [
        Arrival(
            read_bytes(content, name, upload.options),
            version,
            sample=sample,
            original=content,
            file_name=name,
            actor=actor,
            key=f"{key}\n{index}" if key else f"file\n{contents[index]}",
            fingerprint=whole,
        )
        for index, (name, content) in enumerate(upload.files)
    ]
    results = []
    for receipt in service.ingest.submit(arrivals).result():
        # A file seen again is not stored again, but the model that is asked now may be another.
        if receipt.repeat_of and not key:
            results += reclassify(service.database, receipt.results, version)
        else:
            results += receipt.results
    return results
