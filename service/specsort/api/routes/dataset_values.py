"""Reference values for the samples of a data set."""

from typing import Annotated, Any

from fastapi import APIRouter, Request
from pydantic import Field, FiniteFloat
from starlette.concurrency import run_in_threadpool

from specsort.api import uploads
from specsort.api.access import Manager, TheService
from specsort.api.parameters import FORM, is_upload
from specsort.api.routes.datasets import DatasetName
from specsort.api.schemas import Reason
from specsort.datasets.editing import MOST_AT_ONCE, Words
from specsort.datasets.values import Entered, enter, enter_file
from specsort_drivers.formats import Wanted
from specsort_drivers.formats.references import name_and_unit
from specsort_models.errors import DataError

_SCHEMA = uploads.form_schema(quantity=uploads.REFERENCE_FIELDS["quantity"])
_BODY = {"requestBody": {"required": True, "content": {FORM: {"schema": _SCHEMA}}}}

router = APIRouter(tags=["training"])


class Typed(Reason):
    quantity: Words = Field(description="A unit may follow the name, as in `fat (%)`.")
    unit: Words | None = None
    values: dict[str, Annotated[FiniteFloat, Field(strict=True)] | None] = Field(
        max_length=MOST_AT_ONCE, description="By sample id. null removes a value."
    )


@router.post("/datasets/{dataset}/values", response_model=Entered)
def enter_values(dataset: DatasetName, given: Typed, service: TheService, caller: Manager) -> Any:
    """The values that these replace stay in the audit trail."""
    name, unit = name_and_unit(given.quantity)
    if unit and given.unit not in (None, unit):
        raise DataError(f"The quantity's name says {unit}, and its unit is {given.unit}. Give one of them.")
    units = {name: given.unit or unit}
    return enter(service.database, dataset, {name: given.values}, units, caller.name, given.reason)


@router.post("/datasets/{dataset}/values/file", response_model=Entered, openapi_extra=_BODY)
async def enter_values_file(
    dataset: DatasetName, request: Request, service: TheService, caller: Manager
) -> Any:
    """One table with a column of sample ids. Without `quantity`, every column of numbers is taken."""
    if not is_upload(request):
        raise DataError("Send the file as a form.")
    upload = await uploads.receive(request)
    if len(upload.files) > 1:
        raise DataError("Send one file of values at a time.")
    wanted = Wanted(upload.wanted.quantities if upload.wanted else (), upload.files[0])
    return await run_in_threadpool(enter_file, service.database, dataset, wanted, upload.options, caller.name)
