"""Spectra sent as JSON."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from specsort_models.runtime import Model

from specsort.api.problems import describe_faults
from specsort_models.errors import AxisError, DataError, LimitError
from specsort_models.spectra import Spectra, as_floats, describe_axis
from specsort_models.units import parse_x_unit

MAX_VALUES = 5_000_000

Values = Annotated[list[float | None], Field(fail_fast=True)]


class JsonSpectra(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    y: Values | Annotated[list[Values], Field(fail_fast=True)] = Field(
        union_mode="left_to_right", description="One spectrum, or a list of them. null is a missing value."
    )
    x: Values | None = Field(default=None, description="By default, the model's axis, ascending.")
    x_unit: str | None = None
    y_unit: str | None = None
    sample: str | int | Annotated[list[str | int], Field(fail_fast=True)] | None = Field(
        default=None, description="One id for all the spectra, or one for each."
    )
    simulated: bool = False


def parse_spectra(body: bytes, model: Model) -> Spectra:
    if len(body) > MAX_VALUES and body.count(b",") + body.count(b"[") > MAX_VALUES:
        raise LimitError(f"A JSON request may hold at most {MAX_VALUES:,} values.")
    try:
        sent = JsonSpectra.model_validate_json(body)
    except ValidationError as error:
        raise DataError(_explain(error)) from None
    y = as_floats(sent.y, "y")  # type: ignore[arg-type]
    if y.size == 0:
        raise DataError("y is empty.")
    if sent.x is None and y.shape[-1] != len(model.x):
        raise AxisError(
            f"y has {y.shape[-1]} points, but the model's axis has {len(model.x)} "
            f"({describe_axis(model.x, model.x_unit)}). Send x with it."
        )
    if sent.x is None and sent.x_unit and model.x_unit not in (None, parse_x_unit(sent.x_unit)):
        raise AxisError(f"x_unit is {sent.x_unit}, but the model's axis is in {model.x_unit}. Send x with it.")
    return Spectra(
        model.x if sent.x is None else sent.x,  # type: ignore[arg-type]
        y,
        x_unit=model.x_unit if sent.x is None else sent.x_unit,
        y_unit=sent.y_unit,
        samples=str(sent.sample) if isinstance(sent.sample, int) else sent.sample,
        simulated=sent.simulated,
    )


def _explain(error: ValidationError) -> str:
    faults = error.errors(include_input=False)
    if faults[0]["type"] == "json_invalid":
        return f"{faults[0]['msg']}. Send JSON with 'y', or files as the multipart field 'file'."
    # Of a union's alternatives, the one that got furthest tells what is wrong; its own name does not.
    fault = max(faults, key=lambda fault: (len(fault["loc"]), fault["loc"][-1:] != (0,)))
    place = [*fault["loc"][:1], *(step for step in fault["loc"][1:] if isinstance(step, int))]
    return describe_faults([{**fault, "loc": place}])
