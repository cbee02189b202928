"""What a model says of one spectrum. Every door, message and export takes its fields from here."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

Verdict = Literal["classified", "measured", "ambiguous", "unknown", "bad_scan"]
Failure = Literal["axis", "no_model"]
Doubt = Literal["edge", "unsure", "disputed", "pixels"]
ByClass = dict[str, float | None]


class Amount(TypedDict):
    value: Annotated[float | None, Field(description="Null if unknown, a bad scan or on hold.")]
    low: Annotated[float | None, Field(description="The lower end of the 95% interval.")]
    high: float | None
    unit: str | None
    in_range: Annotated[bool | None, Field(description="Whether the value lies in the trained range.")]
    repeatability: Annotated[
        float | None, Field(description="The standard deviation of one sample's replicates in training.")
    ]


class Answer(TypedDict):
    """What a model says of one spectrum."""

    verdict: Verdict
    label: Annotated[str | None, Field(description="Set only when the verdict is classified.")]
    nearest: Annotated[str | None, Field(description="The most likely class, wherever it can be computed.")]
    confidence: Annotated[
        float | None, Field(description="Of the nearest class; null if unknown or a bad scan.")
    ]
    membership: ByClass
    reason: str
    gate_score: Annotated[float | None, Field(description="Distance from training; above 1 is unknown.")]
    simulated: Annotated[bool, Field(description="Whether a simulator made it or the training data.")]
    conformity: NotRequired[
        Annotated[ByClass, Field(description="The share of each class's own samples that fit it worse.")]
    ]
    min_conformity: NotRequired[
        Annotated[dict[str, float], Field(description="What each class asks for a label.")]
    ]
    quantities: NotRequired[dict[str, Amount]]
    typicality: NotRequired[ByClass]
    noise: NotRequired[float | None]
    doubt: NotRequired[Annotated[Doubt, Field(description="Why it is ambiguous.")]]
    error: NotRequired[Annotated[Failure, Field(description="Why no model could judge it.")]]


def unanswered(error: Failure, reason: str, simulated: bool) -> Answer:
    """For a spectrum that no model could judge."""
    return Answer(
        verdict="bad_scan" if error == "axis" else "unknown",
        label=None,
        nearest=None,
        confidence=None,
        membership={},
        reason=reason,
        gate_score=None,
        simulated=simulated,
        error=error,
    )


def as_columns(answer: Mapping[str, Any], classes: Sequence[str]) -> dict[str, Any]:
    """One row of a table. A value for each class becomes columns such as `membership.pork`.

    A quantity becomes `quantities.fat`, `quantities.fat.low` and so on.
    """
    row: dict[str, Any] = {}
    for field, value in answer.items():
        if field == "doubt":  # only some answers have it, so it would move the columns after it
            continue
        if field == "quantities":
            for name, amount in value.items():
                row[f"{field}.{name}"] = amount["value"]
                row |= {f"{field}.{name}.{key}": amount[key] for key in ("low", "high", "unit", "in_range")}
            continue
        is_by_class = isinstance(value, dict)
        row |= {f"{field}.{name}": value.get(name) for name in classes} if is_by_class else {field: value}
    return row


def label_or_verdict(answer: Answer) -> str:
    return answer["label"] or answer["verdict"]


def withheld(amounts: Mapping[str, Amount]) -> dict[str, Amount]:
    """The same quantities without their values."""
    return {
        name: {**amount, "value": None, "low": None, "high": None, "in_range": None}
        for name, amount in amounts.items()
    }
