"""Hand classify requests straight to their route's function.

FastAPI's layers and routing cost as much as parsing, classifying and storing a spectrum together. The route
is still declared there, for the OpenAPI description.
"""

import re

from fastapi import FastAPI, Request
from starlette.types import Receive, Scope, Send

from specsort.api import problems
from specsort.api.routes import classify

_PATH = re.compile(r"/api/v1/models/([^/]+)/classify")


class Shortcut:
    def __init__(self, app: FastAPI) -> None:
        self._app = app
        [self._route] = classify.router.routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (scope.get("method") == "POST" and (match := _PATH.fullmatch(scope["path"]))):
            return await self._app(scope, receive, send)
        scope.update(app=self._app, route=self._route, path_params={"name": match[1]})
        try:
            reply = await classify.classify(Request(scope, receive))
        except Exception as error:
            await problems.from_error(error)(scope, receive, send)
            if not isinstance(error, problems.EXPECTED):
                raise
        else:
            await reply(scope, receive, send)
