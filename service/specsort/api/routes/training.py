"""Recipes, training jobs and their reports."""

from functools import partial
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.concurrency import run_in_threadpool

from specsort.api import uploads
from specsort.api.access import Manager, TheService, Viewer
from specsort.api.problems import describe_faults
from specsort.api.routes.jobs import Job
from specsort.api.schemas import VersionInPath
from specsort.jobs.training import from_dataset, from_upload, start_training
from specsort.service import Service
from specsort.settings import Name
from specsort.store import labels, reports
from specsort_models.errors import DataError, RecipeError
from specsort_models.recipes import Recipe, builtin_recipes, parse_recipe

_NO_SCRIPTS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox"}

router = APIRouter(tags=["training"])


class Order(BaseModel):
    model_config = ConfigDict(extra="forbid")

    dataset: Name | None = Field(default=None, description="By default, the one named like the model.")
    recipe: str = Field(default="auto", description="The name of a built-in recipe.")
    recipe_toml: str | None = Field(default=None, max_length=20_000, description="A recipe's text, instead.")
    seed: int = Field(default=0, ge=0, lt=2**32)

    def chosen_recipe(self) -> Recipe:
        # Not `load_recipe`, which would take a path on the server.
        if self.recipe_toml:
            return parse_recipe(self.recipe_toml)
        known = builtin_recipes()
        if self.recipe.casefold() not in known:
            raise RecipeError(f"{self.recipe!r} is not a built-in recipe; use one of: {', '.join(known)}.")
        return known[self.recipe.casefold()]


class RecipeList(BaseModel):
    recipes: list[Recipe]


_FIELDS = {
    name: field for name, field in Order.model_json_schema()["properties"].items() if name != "dataset"
}
_BODY = {
    "content": {
        "application/json": {"schema": Order.model_json_schema()},
        "multipart/form-data": {"schema": uploads.form_schema(**_FIELDS)},
    }
}


@router.get("/recipes")
def list_recipes(_: Viewer) -> RecipeList:
    return RecipeList(recipes=list(builtin_recipes().values()))


@router.post(
    "/models/{name}/train", status_code=202, response_model=Job, openapi_extra={"requestBody": _BODY}
)
async def train_model(name: str, request: Request, service: TheService, caller: Manager) -> Any:
    """Start a job that adds a version: from a dataset of stored spectra (JSON), or from uploaded files.

    Upload a labelled table, or instrument files named `class/file`. Only a first version becomes active.
    """
    try:
        if uploads.is_upload(request):
            upload = await uploads.receive(request)
            order = Order.model_validate({key: upload.fields[key] for key in _FIELDS.keys() & upload.fields})
            source = partial(from_upload, upload.files, upload.options)
        else:
            order = Order.model_validate_json(await request.body() or b"{}")
            await run_in_threadpool(_check_dataset, service, order.dataset or name)
            source = partial(from_dataset, order.dataset or name)
    except ValidationError as error:
        raise DataError(describe_faults(error.errors())) from None
    recipe = await run_in_threadpool(order.chosen_recipe)
    return await run_in_threadpool(
        start_training, service.jobs, name, source, recipe, order.seed, caller.name
    )


def _check_dataset(service: Service, dataset: str) -> None:
    with service.database.read() as connection:
        classes = len(labels.summaries(connection, dataset).get(dataset, []))
    if classes < 2:
        raise DataError(
            f"Training needs two classes or more, but the dataset {dataset!r} has {classes}. "
            "Label stored spectra, or upload files."
        )


@router.get("/models/{name}/versions/{version}/report", response_class=HTMLResponse)
def get_model_report(name: str, version: VersionInPath, service: TheService, _: Viewer) -> HTMLResponse:
    """The training report; for a version that came as a file, what that file can tell."""
    from specsort_models.report import model_report

    with service.database.read() as connection:
        html = reports.find(connection, name, version)
    return HTMLResponse(html or model_report(service.models.get(name, version).model), headers=_NO_SCRIPTS)
