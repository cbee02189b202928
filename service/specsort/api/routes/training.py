"""Recipes, training jobs and their reports."""

from functools import partial
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field, ValidationError
from starlette.concurrency import run_in_threadpool

from specsort.api import parameters, uploads
from specsort.api.access import Manager, TheService, Viewer
from specsort.api.routes.jobs import Job
from specsort.api.schemas import VersionInPath
from specsort.datasets.drops import Order
from specsort.datasets.training import check_trainable
from specsort.datasets.unpacking import MAX_FILES
from specsort.errors import describe_faults
from specsort.jobs.training import from_dataset, from_upload, start_training
from specsort.names import check_name
from specsort.settings import Name
from specsort.store import reports
from specsort_models.errors import DataError, RecipeError
from specsort_models.recipes import Recipe, builtin_recipes, parse_recipe

_NO_SCRIPTS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox"}

router = APIRouter(tags=["training"])


class TrainingRequest(BaseModel, extra="forbid"):
    dataset: Name | None = Field(
        default=None, description="By default, the one named like the model. Uploaded files are added to it."
    )
    recipe: str | None = Field(default=None, description="A built-in one. By default, chosen for the data.")
    recipe_toml: str | None = Field(default=None, max_length=20_000, description="A recipe's text, instead.")
    quantities: list[str] | None = Field(
        default=None, description="Those of the data set to train. By default, all that have enough values."
    )
    seed: int = Field(default=0, ge=0, lt=2**32)

    def chosen_recipe(self) -> Recipe | None:
        # Not `load_recipe`, which would take a path on the server.
        if self.recipe_toml:
            return parse_recipe(self.recipe_toml)
        if not self.recipe:
            return None
        known = builtin_recipes()
        if self.recipe.casefold() not in known:
            raise RecipeError(f"{self.recipe!r} is not a built-in recipe; use one of: {', '.join(known)}.")
        return known[self.recipe.casefold()]


class RecipeList(BaseModel):
    recipes: list[Recipe]


_FIELDS = TrainingRequest.model_json_schema()["properties"]
del _FIELDS["quantities"]
_BODY = uploads.json_or_form(TrainingRequest.model_json_schema(), **_FIELDS, **uploads.REFERENCE_FIELDS)


@router.get("/recipes")
def list_recipes(_: Viewer) -> RecipeList:
    return RecipeList(recipes=list(builtin_recipes().values()))


@router.post("/models/{name}/train", status_code=202, response_model=Job, openapi_extra=_BODY)
async def train_model(name: str, request: Request, service: TheService, caller: Manager) -> Any:
    """Start a job that adds a version: from a data set (JSON), or from uploaded files.

    Upload a labelled table, or instrument files named `class/file`. They are kept in a data set; with
    `dataset`, training takes that whole set. A first version becomes active if it does better than chance.
    """
    name = check_name(name)
    try:
        if parameters.is_upload(request):
            upload = await uploads.receive(request, MAX_FILES)
            wanted = TrainingRequest.model_validate(
                {key: upload.fields[key] for key in _FIELDS.keys() & upload.fields}
            )
            order = Order(upload.files, upload.options, wanted=upload.wanted)
            source = (
                partial(from_dataset, wanted.dataset, order, None)
                if wanted.dataset
                else partial(from_upload, name, order)
            )
        else:
            wanted = TrainingRequest.model_validate_json(await request.body() or b"{}")
            await run_in_threadpool(check_trainable, service.database, wanted.dataset or name)
            source = partial(from_dataset, wanted.dataset or name, None, wanted.quantities)
    except ValidationError as error:
        raise DataError(describe_faults(error.errors())) from None
    recipe = await run_in_threadpool(wanted.chosen_recipe)
    return await run_in_threadpool(
        start_training, service.jobs, name, source, recipe, wanted.seed, caller.name
    )


@router.get("/models/{name}/versions/{version}/report", response_class=HTMLResponse)
def get_model_report(name: str, version: VersionInPath, service: TheService, _: Viewer) -> HTMLResponse:
    """The training report; for a version that came as a file, what that file can tell."""
    from specsort_models.report import model_report

    html = reports.find(service.database, name, version)
    return HTMLResponse(html or model_report(service.models.get(name, version).model), headers=_NO_SCRIPTS)
