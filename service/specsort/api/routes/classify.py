"""Classify spectra sent as JSON, as a .npy array or as files.

Benches call this route far more than any other, so the gateway calls it directly: FastAPI's routing costs
as much as parsing, classifying and storing a spectrum. A small request stays on the event loop.
"""

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from specsort.acquisition.standards import posted_by, version_for
from specsort.api import parameters, uploads
from specsort.api.access import TheService, require
from specsort.api.idempotency import arrival_key
from specsort.api.problems import problem
from specsort.api.replies import Json
from specsort.api.schemas import Results
from specsort.ingest import Arrival, fingerprint
from specsort.ingest.bodies import JsonSpectra, parse_body
from specsort.ingest.npy import refuse_as_file
from specsort.names import composed
from specsort.records import Result
from specsort.review.drops import file_key
from specsort.review.reclassifying import reclassify
from specsort.roles import Role
from specsort.service import Service
from specsort.store.models import ModelVersion
from specsort_drivers.formats import read_bytes

_INLINE_BYTES = 100_000
_SAMPLE = {"type": "string", "description": "Replaces the files' sample ids."}
_LOT = {"type": "string", "description": "The lot that the spectra are of."}
_KEY = {"name": "Idempotency-Key", "in": "header", "schema": {"type": "string", "maxLength": 255}}
_FROM = {"name": "instrument", "in": "query", "schema": {"type": "string"}}
_BODY = uploads.json_or_form(JsonSpectra.model_json_schema(), sample=_SAMPLE, lot=_LOT)
_BODY["requestBody"]["content"]["application/x-npy"] = {
    "schema": {
        "type": "string",
        "format": "binary",
        "description": "`y` as numpy.save writes it. A JSON object of the other fields may follow it.",
    }
}
_BODY["parameters"] = [_KEY, _FROM]

router = APIRouter(tags=["classify"])


@router.post("/models/{name}/classify", response_model=Results, openapi_extra=_BODY)
async def classify(name: str, request: Request, service: TheService) -> Response:
    """Store spectra and classify them with the model's active version.

    `instrument` names the declared one that measured them, whose standards and holds then apply.
    The reply comes after a durable commit. Spectra on an axis that the model cannot use are stored too;
    the reply is then 422, and still holds `results`.
    """
    caller = require(request, Role.OPERATOR)
    name = composed(name)
    version = service.models.peek(name) or await run_in_threadpool(service.models.get, name)
    key = arrival_key(caller, request.headers.get("idempotency-key"))
    source = request.query_params.get("instrument") if request.scope["query_string"] else None
    source = service.instruments[composed(source)].name if source is not None else None
    if parameters.is_upload(request):
        upload = await uploads.receive(request)
        results = await run_in_threadpool(_classify_files, service, version, upload, caller.name, key, source)
    else:
        results = await _classify_body(service, version, await request.body(), caller.name, key, source)
    for result in results:
        if "error" in result:
            return problem(422, result["reason"], results=results)
    return Json({"results": results})


[ROUTE] = router.routes


async def _classify_body(
    service: Service, version: ModelVersion, body: bytes, actor: str, key: str | None, source: str | None
) -> list[Result]:
    def arrival() -> Arrival:
        sent = parse_body(body, version.model)
        same = fingerprint(version.name, body) if key else None
        return Arrival(
            [sent.spectra],
            version,
            lot=sent.lot,
            original=body,
            actor=actor,
            key=key and f"{key}\n0",
            fingerprint=same,
        )

    if source:
        return await run_in_threadpool(
            lambda: service.ingest(posted_by(service.instruments, source, arrival()))
        )
    if len(body) > _INLINE_BYTES:
        return await run_in_threadpool(lambda: service.ingest(arrival()))
    return await service.ingest.in_loop(arrival)


def _classify_files(
    service: Service,
    version: ModelVersion,
    upload: uploads.Upload,
    actor: str,
    key: str | None,
    source: str | None,
) -> list[Result]:
    sample, lot = upload.fields.get("sample"), upload.fields.get("lot")
    # Stored fingerprints must go on matching, so a lot or an instrument joins one only where it is given.
    circumstances = sample, upload.options, *filter(None, [lot, source and ("instrument", source)])
    for name, content in upload.files:
        refuse_as_file(name, content)
    contents = [fingerprint(name, content, *circumstances) for name, content in upload.files]
    whole = fingerprint(version.name, *contents) if key else None
    arrivals = [
        Arrival(
            read_bytes(content, name, upload.options),
            version,
            sample=sample,
            lot=lot,
            original=content,
            file_name=name,
            actor=actor,
            key=f"{key}\n{index}" if key else file_key(contents[index]),
            fingerprint=whole,
        )
        for index, (name, content) in enumerate(upload.files)
    ]
    if source:
        arrivals = [posted_by(service.instruments, source, arrival) for arrival in arrivals]
    results = []
    for arrival, receipt in zip(arrivals, service.ingest.submit(arrivals).result(), strict=True):
        # A file seen again is not stored again, but the model that is asked now may be another.
        if receipt.repeat_of and not key:
            judge = version_for(service.instruments, source, version.name) if source else version
            results += reclassify(service.database, receipt.results, judge, arrival.parts)
        else:
            results += receipt.results
    return results
