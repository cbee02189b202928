"""Shapes that several routes share, for the OpenAPI description."""

from typing import Annotated, Any, Literal

from fastapi import Path
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from specsort.store.models import MAX_VERSION

VersionInPath = Annotated[int, Path(ge=1, le=MAX_VERSION)]


class Result(BaseModel):
    model_config = ConfigDict(extra="allow")

    id: str
    spectrum_id: str
    created_at: str
    instrument: str | None
    sample: str | None
    verdict: Literal["classified", "ambiguous", "unknown", "bad_scan"]
    label: str | None = Field(description="Set only when the verdict is classified.")
    nearest: str | None = Field(description="The most likely class, wherever it can be computed.")
    confidence: float | None = Field(description="The calibrated probability of the nearest class.")
    membership: dict[str, float | None] | None
    gate_score: float | None = Field(description="How unlike the training data it is; above 1 is unknown.")
    reason: str | None
    model: str | None
    model_version: int | None
    simulated: bool
    held: bool = Field(
        description="True while the instrument's checks do not vouch for it: do not act on it."
    )
    hold: dict[str, Any] | None = Field(default=None, description="Why it was held, and who released it.")
    job: str | None = Field(default=None, description="The job that added it: it is no new measurement.")
    typicality: dict[str, float | None] | None = None
    noise: float | None = None
    error: Literal["axis", "no_model"] | None = Field(
        default=None, description="Why no model could judge it."
    )


class Results(BaseModel):
    results: list[Result]


class Reason(BaseModel):
    model_config = ConfigDict(extra="forbid")

    reason: str | None = Field(default=None, max_length=2000, description="Kept in the audit trail.")


class Justification(BaseModel):
    model_config = ConfigDict(extra="forbid")

    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
