"""Spectra sent as a request's body: JSON, or a .npy array that JSON with the other fields may follow."""

import struct
from codecs import BOM_UTF8
from typing import Annotated, Any, NamedTuple, TypeVar

import numpy as np
import orjson
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json

from specsort.errors import describe_faults
from specsort.ingest.npy import is_npy, split_npy
from specsort_models.errors import AxisError, DataError, LimitError
from specsort_models.model import Model
from specsort_models.spectra import Spectra, as_floats, describe_axis
from specsort_models.units import Floats, parse_x_unit

MAX_VALUES = 5_000_000
_USAGE = "Send JSON with 'y', a .npy array, or files as the multipart field 'file'."

Values = Annotated[list[float | None], Field(fail_fast=True)]


class Fields(BaseModel, strict=True, extra="forbid"):
    x: Values | None = Field(default=None, description="By default, the model's axis, ascending.")
    x_unit: str | None = None
    y_unit: str | None = None
    sample: str | int | Annotated[list[str | int], Field(fail_fast=True)] | None = Field(
        default=None, description="One id for all the spectra, or one for each."
    )
    lot: str | None = None
    simulated: bool = False


class JsonSpectra(Fields):
    y: Values | Annotated[list[Values], Field(fail_fast=True)] = Field(
        union_mode="left_to_right", description="One spectrum, or a list of them. null is a missing value."
    )


class Body(NamedTuple):
    spectra: Spectra
    lot: str | None


_Shape = TypeVar("_Shape", bound=Fields)
_NO_FIELDS = Fields()


def parse_body(body: bytes, model: Model) -> Body:
    if is_npy(body):
        y, rest = split_npy(body, MAX_VALUES)
        rest = rest.removeprefix(BOM_UTF8).strip() or b"{}"
        if not rest.startswith(b"{"):
            raise DataError("Only a JSON object of the other fields, such as x, may follow the .npy array.")
        fields = _validate(_decode(rest), Fields)
    else:
        y, fields = _split_json(_decode(body.removeprefix(BOM_UTF8)))
    return Body(_as_spectra(y, fields, model), fields.lot)


def suffix_of(body: bytes) -> str:
    """For a file that a body is saved in."""
    return ".npy" if is_npy(body) else ".json"


def _split_json(sent: object) -> tuple[Floats, Fields]:
    """A `y` of plain numbers needs no check of each value."""
    fields = dict(sent) if isinstance(sent, dict) else {}
    values = fields.pop("y", None)
    y = _packed(values) if isinstance(values, list) else None
    # True and false are packed as 1 and 0.
    if y is not None and not np.count_nonzero(y == (y != 0)):
        return y, _validate(fields, Fields) if fields else _NO_FIELDS
    checked = _validate(sent, JsonSpectra)
    return _array(checked.y, "y") if y is None else y, checked


def _validate(sent: object, shape: type[_Shape]) -> _Shape:
    try:
        return shape.model_validate(sent)
    except ValidationError as error:
        raise DataError(_explain(error)) from None


def _as_spectra(y: Floats, sent: Fields, model: Model) -> Spectra:
    if y.size == 0:
        raise DataError("y is empty.")
    if sent.x is None and y.shape[-1] != len(model.x):
        cure = "Give each spectrum a row, not a column." if len(y) == len(model.x) else "Send x with it."
        raise AxisError(
            f"y has {y.shape[-1]} points, but the model's axis has {len(model.x)} "
            f"({describe_axis(model.x, model.x_unit)}). {cure}"
        )
    if sent.x is None and sent.x_unit and model.x_unit not in (None, parse_x_unit(sent.x_unit)):
        raise AxisError(
            f"x_unit is {sent.x_unit}, but the model's axis is in {model.x_unit}. Send x with it."
        )
    return Spectra(
        model.x if sent.x is None else _array(sent.x, "x"),
        y,
        x_unit=model.x_unit if sent.x is None else sent.x_unit,
        y_unit=sent.y_unit,
        samples=str(sent.sample) if isinstance(sent.sample, int) else sent.sample,
        simulated=sent.simulated,
    )


def _decode(body: bytes) -> object:
    if len(body) > MAX_VALUES and body.count(b",") + body.count(b"[") > MAX_VALUES:
        raise LimitError(f"A JSON request may hold at most {MAX_VALUES:,} values.")
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError:
        pass  # NaN is not JSON, but Python and MATLAB clients write it, and the slower parser takes it
    try:
        return from_json(body)
    except ValueError as error:
        raise DataError(f"Invalid JSON: {error}. {_USAGE}") from None


def _array(values: list[Any], name: str) -> Floats:
    packed = _packed(values)
    return as_floats(values, name) if packed is None else packed


def _packed(values: list[Any]) -> Floats | None:
    """`as_floats` in a third of the time, or None where a value is missing or no number."""
    try:
        if not values or not isinstance(values[0], list):
            return np.frombuffer(bytearray(struct.pack(f"{len(values)}d", *values)))
        pack = struct.Struct(f"{len(values[0])}d").pack
        return np.frombuffer(bytearray().join([pack(*row) for row in values])).reshape(len(values), -1)
    except (struct.error, TypeError, ValueError):
        return None


def _explain(error: ValidationError) -> str:
    faults = error.errors(include_input=False)
    if not faults[0]["loc"]:
        return f"The body must be an object. {_USAGE}"
    # Of a union's alternatives, the one that got furthest tells what is wrong; its own name does not.
    fault = max(faults, key=lambda fault: (len(fault["loc"]), fault["loc"][-1:] != (0,)))
    place = [*fault["loc"][:1], *(step for step in fault["loc"][1:] if isinstance(step, int))]
    return describe_faults([{**fault, "loc": place}])
