"""Shapes that several routes share, for the OpenAPI description."""

from typing import Annotated

from fastapi import Path
from pydantic import AfterValidator, BaseModel, Field, StringConstraints

from specsort.names import composed
from specsort.records import Result
from specsort.store.models import MAX_VERSION

NameInPath = Annotated[str, AfterValidator(composed)]
VersionInPath = Annotated[int, Path(ge=1, le=MAX_VERSION)]


class Results(BaseModel):
    results: list[Result]


class Reason(BaseModel, extra="forbid"):
    reason: str | None = Field(default=None, max_length=2000, description="Kept in the audit trail.")


class Justification(BaseModel, extra="forbid"):
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
