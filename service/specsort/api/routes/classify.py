"""Classify spectra sent as JSON or as files.

Benches call this route far more than any other, so it reads the request itself rather than through
FastAPI's dependencies, and small requests never leave the event loop until their commit.
"""

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from specsort.api import uploads
from specsort.api.access import require
from specsort.api.idempotency import arrival_key, fingerprint
from specsort.api.json_spectra import JsonSpectra, parse_spectra
from specsort.api.problems import problem
from specsort.api.replies import Json
from specsort.api.schemas import Results
from specsort.ingest import Arrival
from specsort.roles import Role
from specsort.service import Service
from specsort.store.models import ModelVersion
from specsort.store.results import Result
from specsort_drivers.formats import read_bytes

_INLINE_BYTES = 100_000
_FORM = uploads.form_schema(sample={"type": "string", "description": "Replaces the files' sample ids."})
_DESCRIPTION = {
    "parameters": [
        {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}},
        {"name": "Idempotency-Key", "in": "header", "schema": {"type": "string", "maxLength": 255}},
    ],
    "requestBody": {
        "required": True,
        "content": {
            "application/json": {"schema": JsonSpectra.model_json_schema()},
            "multipart/form-data": {"schema": _FORM},
        },
    },
}

router = APIRouter(tags=["classify"])


@router.post("/models/{name}/classify", response_model=Results, openapi_extra=_DESCRIPTION)
async def classify(request: Request) -> Response:
    """Store spectra and classify them with the model's active version.

    The reply comes after a durable commit. Spectra on an axis that the model cannot use are stored too;
    the reply is then 422, and still holds `results`.
    """
    caller = require(request, Role.OPERATOR)
    service: Service = request.app.state.service
    name, headers = request.path_params["name"], request.headers
    version = service.models.peek(name) or await run_in_threadpool(service.models.get, name)
    key = arrival_key(caller, headers.get("idempotency-key"))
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
            results += service.ingest.reclassify(
                [result["spectrum_id"] for result in receipt.results], version
            )
        else:
            results += receipt.results
    return results
