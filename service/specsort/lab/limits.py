"""Amounts against a sample's limits, and against a check's known values."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from specsort.records import Conformance, Known, Limits
from specsort.store.models import ModelVersion
from specsort.store.search_keys import text_key
from specsort_models.amounts import mean_of, with_unit
from specsort_models.errors import DataError
from specsort_models.results import Amount, Answer

# A check's default tolerance, in RMSECV. A 95% interval would hold a sound instrument one time in twenty.
_ERRORS_ALLOWED = 3

Number = Annotated[float, Field(strict=True, ge=-1e15, le=1e15)]
Finding = tuple[Conformance, str]


class NewLimits(BaseModel, extra="forbid"):
    min: Number | None = None
    max: Number | None = None
    unit: str | None = Field(default=None, max_length=64, description="If given, it must be the model's.")

    @model_validator(mode="after")
    def _leave_room(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("give min, max or both")
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError("min must be less than max")
        return self


class NewKnown(BaseModel, extra="forbid"):
    value: Number
    tolerance: Annotated[Number, Field(gt=0)] | None = Field(
        default=None, description=f"How far a replicate may be off; {_ERRORS_ALLOWED} times RMSECV if none."
    )


def limits_for(version: ModelVersion, given: Mapping[str, NewLimits]) -> dict[str, Limits]:
    own = {each.name: each for each in version.model.manifest.quantities}
    limits = {}
    for name, new in zip(_spelled(version, given), given.values(), strict=True):
        unit = own[name].unit
        if unit and new.unit and unit.replace(" ", "") != new.unit.replace(" ", ""):
            raise DataError(f"The limits of {name} are in {new.unit}, and {version.name} gives it in {unit}.")
        limits[name] = Limits(min=new.min, max=new.max, unit=unit, trained=[own[name].low, own[name].high])
    return limits


def known_for(version: ModelVersion, given: Mapping[str, NewKnown]) -> dict[str, Known]:
    """The tolerance is fixed now, so that a scan with a wide interval does not excuse itself."""
    quantities, known = {each.name: each for each in version.model.manifest.quantities}, {}
    for name, new in zip(_spelled(version, given), given.values(), strict=True):
        usual = _ERRORS_ALLOWED * (quantities[name].validation.rmse or 0)
        if not (tolerance := new.tolerance or float(f"{usual:.2g}")):
            raise DataError(f"The model {version.name} has no RMSECV for {name}; give a tolerance.")
        known[name] = Known(value=new.value, tolerance=tolerance, unit=quantities[name].unit)
    return known


def _spelled(version: ModelVersion, names: Iterable[str]) -> list[str]:
    """The quantities as the model spells them."""
    own, found = version.model.quantities, []
    for name in names:
        alike = [name] if name in own else [each for each in own if text_key(each) == text_key(name)]
        if len(alike) != 1:
            has = ", ".join(own) or "none"
            raise DataError(f"The model {version.name} has no quantity {name!r}. It has: {has}.")
        if alike[0] in found:
            raise DataError(f"{alike[0]} is given twice.")
        found += alike
    return found


def amounts_of(replicates: Iterable[Answer], name: str, unit: str | None) -> list[Amount]:
    """Those that have a value. Another model version may lack the quantity, or give it in another unit."""
    found = (answer.get("quantities", {}).get(name) for answer in replicates)
    return [each for each in found if each and each["unit"] == unit and each["value"] is not None]


def against_limits(replicates: Sequence[Answer], name: str, limits: Limits) -> Finding:
    """The reason names no value, so that a held one cannot show through it."""
    amounts, span = amounts_of(replicates, name, limits["unit"]), describe_limits(limits)
    mean = mean_of(amounts)
    if not mean or mean["low"] is None or mean["high"] is None or 2 * len(amounts) <= len(replicates):
        return "inconclusive", f"Too few replicates have a value for {name}."
    least, most = limits["min"], limits["max"]
    if _is_extrapolated((mean["low"] + mean["high"]) / 2, limits):
        return "inconclusive", f"The amount of {name} and a limit lie beyond the trained range ({span})."
    if least is not None and mean["high"] < least:
        return "does_not_conform", f"The amount of {name} is too low ({span})."
    if most is not None and mean["low"] > most:
        return "does_not_conform", f"The amount of {name} is too high ({span})."
    if (least is not None and mean["low"] < least) or (most is not None and mean["high"] > most):
        return "inconclusive", f"The interval of {name} reaches across a limit ({span})."
    # A bad scan says nothing of the sample. An unknown one may be the part of it that is off.
    if len(amounts) < sum(answer["verdict"] != "bad_scan" for answer in replicates):
        return "inconclusive", f"A replicate has no value for {name}."
    return "conforms", f"The amount of {name} is within its limits ({span})."


def _is_extrapolated(value: float, limits: Limits) -> bool:
    """Past an end of the trained range the interval is too narrow, so it cannot settle a limit out there."""
    low, high = limits["trained"]
    ends = [end for end in (limits["min"], limits["max"]) if end is not None]
    return max(value, ends[0]) < low or min(value, ends[-1]) > high


def against_known(replicates: Sequence[Answer], name: str, known: Known) -> Finding:
    values = [each["value"] for each in amounts_of(replicates, name, known["unit"])]
    if any(value is not None and abs(value - known["value"]) > known["tolerance"] for value in values):
        return "does_not_conform", f"A replicate is off the known {name} ({describe_known(known)})."
    if not values or len(values) < len(replicates):
        return "inconclusive", f"A replicate has no value for {name}."
    return "conforms", f"Every replicate meets the known {name} ({describe_known(known)})."


def together(findings: Sequence[Finding]) -> Finding:
    """The worst outcome, with the reasons for it."""
    worst_first: tuple[Conformance, ...] = ("does_not_conform", "inconclusive", "conforms")
    for outcome in worst_first:
        if reasons := [reason for found, reason in findings if found == outcome]:
            return outcome, " ".join(reasons)
    return "inconclusive", "Nothing was claimed of it."


def describe_limits(limits: Limits) -> str:
    ends = [f"{end:.12g}" for end in (limits["min"], limits["max"]) if end is not None]
    side = "at most " if limits["min"] is None else "at least " if limits["max"] is None else ""
    return with_unit(side + " to ".join(ends), limits["unit"])


def describe_known(known: Known) -> str:
    return with_unit(f"{known['value']:.12g} ± {known['tolerance']:.12g}", known["unit"])
