"""Models and their versions."""

from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from specsort.api.access import Manager, TheService, Viewer
from specsort.api.replies import Download, attachment
from specsort.api.schemas import NameInPath, Reason, VersionInPath
from specsort.store.models import MAX_VERSION, dataset_of
from specsort_models.model.provenance import Provenance

_MODEL_FILE = {
    "required": True,
    "content": {Download.media_type: {"schema": {"type": "string", "format": "binary"}}},
}

router = APIRouter(tags=["models"])


class Version(BaseModel):
    version: int
    created_at: str
    created_by: str
    sha256: str
    manifest: dict[str, Any]


class MovedVersion(Version):
    moved_from: int
    moved_to: str = Field(description="The instrument or, on a hub, the box.")


class NamedModel(BaseModel):
    name: str
    active_version: int | None
    previous_version: int | None = Field(description="The one that rolling back leads to.")
    versions: list[Version]
    moved: list[MovedVersion] = Field(description="Versions that judge one standardised instrument.")


class ModelList(BaseModel):
    models: list[NamedModel]


class AddedVersion(BaseModel):
    name: str
    version: int
    active: bool


class Descent(BaseModel):
    dataset: str | None = Field(description="The data set that it was trained on, if that was done here.")
    provenance: Provenance | None = Field(description="Null for a file of format 1, which records none.")


class Activation(Reason):
    version: int = Field(ge=1, le=MAX_VERSION, strict=True)


class RollBack(Reason):
    version: int | None = Field(default=None, strict=True, description="Refuse unless it leads to this one.")


@router.get("/models", response_model=ModelList)
def list_models(service: TheService, _: Viewer) -> Any:
    return {"models": service.models.describe()}


@router.get("/models/{name}", response_model=NamedModel)
def get_model(name: NameInPath, service: TheService, _: Viewer) -> Any:
    return service.models.describe(name)[0]


@router.put("/models/{name}", status_code=201, openapi_extra={"requestBody": _MODEL_FILE})
async def add_model_version(
    name: NameInPath, request: Request, service: TheService, caller: Manager
) -> AddedVersion:
    """Add a model file as the name's next version. It becomes active only if none is."""
    version = await run_in_threadpool(service.models.add, name, await request.body(), caller.name)
    [model] = await run_in_threadpool(service.models.describe, name)
    active = model["active_version"] == version
    return AddedVersion(name=name, version=version, active=active)


@router.get("/models/{name}/versions/{version}", response_class=Download)
def download_model_version(
    name: NameInPath, version: VersionInPath, service: TheService, _: Viewer
) -> Download:
    """The model file, byte for byte."""
    return Download(service.models.content(name, version), headers=attachment(f"{name}-{version}.specsort"))


@router.get("/models/{name}/versions/{version}/provenance")
def get_provenance(name: NameInPath, version: VersionInPath, service: TheService, _: Viewer) -> Descent:
    """What the version was made from. Its manifest says when and by whom."""
    provenance = service.models.get(name, version).model.provenance
    return Descent(dataset=dataset_of(service.database, name, version), provenance=provenance)


@router.post("/models/{name}/activate", response_model=NamedModel)
def activate_model(name: NameInPath, activation: Activation, service: TheService, caller: Manager) -> Any:
    service.activate(name, activation.version, caller.name, activation.reason)
    return service.models.describe(name)[0]


@router.post("/models/{name}/rollback", response_model=NamedModel)
def roll_back_model(
    name: NameInPath, service: TheService, caller: Manager, wanted: RollBack | None = None
) -> Any:
    """Return to the version that was active before. Calling it again goes further back."""
    wanted = wanted or RollBack()
    service.roll_back(name, caller.name, wanted.reason, wanted.version)
    return service.models.describe(name)[0]
