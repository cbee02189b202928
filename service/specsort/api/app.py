"""The HTTP application. Each module in `routes` brings a `router`, which is served under /api/v1."""

import importlib
import pkgutil
from importlib import metadata
from typing import Any

from fastapi import Depends, FastAPI
from fastapi_offline import FastAPIOffline

from specsort import dashboard
from specsort.api import monitoring, parameters, problems, routes
from specsort.api.gateway import Gateway
from specsort.api.unicode import refuse_broken_text
from specsort.service import Service

PREFIX = "/api/v1"
_ERRORS: dict[int | str, dict[str, Any]] = {
    status: {
        "description": text,
        "content": {problems.MEDIA_TYPE: {"schema": problems.Problem.model_json_schema()}},
    }
    for status, text in (("4XX", "The request was refused."), ("5XX", "Nothing was acknowledged; try again."))
}


def create_app(service: Service) -> Gateway:
    app = FastAPIOffline(
        title="specsort",
        summary="Store and classify spectra.",
        version=metadata.version("specsort"),
        redoc_url=None,
        static_url="/docs/static",
        swagger_ui_parameters={"validatorUrl": None},
        responses=_ERRORS,
        dependencies=[Depends(parameters.refuse_undeclared), Depends(refuse_broken_text)],
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    for _, name, _ in pkgutil.iter_modules(routes.__path__):
        app.include_router(importlib.import_module(f"{routes.__name__}.{name}").router, prefix=PREFIX)
    app.include_router(monitoring.router)
    dashboard.install(app)
    problems.install(app)
    _declare_keys(app)
    return Gateway(app, service)


def _declare_keys(app: FastAPI) -> None:
    """The gateway checks keys before any body is read, so FastAPI does not know of them."""
    describe = app.openapi

    def with_keys() -> dict[str, Any]:
        description = describe()
        description["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        description["security"] = [{"key": []}]
        return description

    app.openapi = with_keys  # type: ignore[method-assign]
