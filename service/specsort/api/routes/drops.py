"""Files, folders and archives as people drop them."""

from fastapi import APIRouter, Request
from starlette.concurrency import run_in_threadpool

from specsort.api import uploads
from specsort.api.access import Operator, TheService
from specsort.api.replies import Json
from specsort.api.schemas import NameInPath
from specsort.review.drops import Outcome, classify_dropped

router = APIRouter(tags=["classify"])


@router.post("/models/{name}/files", response_model=Outcome, openapi_extra={"requestBody": uploads.FILES})
async def classify_each_file(
    name: NameInPath, request: Request, service: TheService, caller: Operator
) -> Json:
    """Store and classify each measurement among files and zip archives. A bad file holds up no other."""
    version = await run_in_threadpool(service.models.get, name)
    upload = await uploads.receive(request)
    return Json(
        await run_in_threadpool(
            classify_dropped,
            service.database,
            service.ingest,
            version,
            upload.files,
            upload.options,
            caller.name,
        )
    )
