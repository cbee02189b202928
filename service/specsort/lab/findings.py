"""What replicates say of all that is claimed of a sample: its class, its limits, its known values."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from specsort.lab import limits
from specsort.lab.conformance import combine, combine_check
from specsort.lab.limits import Finding
from specsort.records import Conformance, Result
from specsort.store.samples import Sample
from specsort_models.amounts import mean_of
from specsort_models.results import Amount, Answer


class Quantity(BaseModel):
    mean: Amount | None = Field(description="Of the replicates that have a value; null while one is held.")
    required: str | None = Field(description="Its limits or its known value, in words.")
    verdict: Conformance | None = Field(description="Null while open or held, or if nothing is required.")


def weigh(sample: Sample, replicates: Sequence[Answer]) -> Finding:
    of_class = combine_check if sample.row.is_check else combine
    found = [of_class(replicates, sample.claimed)] if sample.claimed else []
    if replicates or not found:
        found += _of_amounts(sample, replicates).values()
    return limits.together(found)


def quantities(sample: Sample, replicates: Sequence[Result]) -> dict[str, Quantity]:
    units = {name: each["unit"] for one in replicates for name, each in one.get("quantities", {}).items()}
    required = {}
    for name, span in sample.limits.items():
        units[name], required[name] = span["unit"], limits.describe_limits(span)
    for name, known in sample.known.items():
        units[name], required[name] = known["unit"], limits.describe_known(known)
    held = any(result["held"] for result in replicates)
    ended = sample.state() in ("complete", "closed") and len(replicates) == len(sample.replicates)
    verdicts = {
        name: "inconclusive" if outcome == "conforms" and sample.missing else outcome
        for name, (outcome, _) in _of_amounts(sample, replicates).items()
    }
    return {
        name: Quantity(
            mean=None if held else mean_of(limits.amounts_of(replicates, name, unit)),
            required=required.get(name),
            verdict=verdicts.get(name) if ended and not held else None,
        )
        for name, unit in units.items()
    }


def _of_amounts(sample: Sample, replicates: Sequence[Answer]) -> dict[str, Finding]:
    return {
        **{name: limits.against_limits(replicates, name, each) for name, each in sample.limits.items()},
        **{name: limits.against_known(replicates, name, each) for name, each in sample.known.items()},
    }
