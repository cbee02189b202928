"""What the hub's pages rely on in the details of a box's events. One without it would break them for good."""

from typing import Annotated, Any

import msgspec

from specsort.records import Conformance, Hold, HoldCause, Known, Limits
from specsort.store.streams import Row
from specsort_models.errors import DataError

_NEEDED: dict[str, dict[str, Any]] = {
    "limits": {"quantities": dict[str, Limits]},
    "known": {"quantities": dict[str, Known]},
    "ordered": {"reference": str | None, "entry": str | None},
    "replicate": {"result_id": str, "file_name": str | None, "named": str | None, "gate_score": float | None},
    "skipped": {"result_id": str, "file_name": str | None, "reason": str},
    "detached": {"result_id": str, "file_name": str | None, "reason": str},
    "cancelled": {"reason": str},
    "override": {"verdict": Conformance, "reason": str},
    "refused": {"event": str},
    "doubled": {"other": str},
    "schedule": {"every_hours": Annotated[float, msgspec.Meta(gt=0, le=1e6)] | None},
    "check": {
        **dict.fromkeys(["sample_id", "model"], str),
        "claimed": str | None,
        **dict.fromkeys(["passed", "simulated"], bool),
        "model_version": int,
        "gate_score": float | None,
    },
    "hold": {"cause": HoldCause},
    "release": {"reason": str},
}
_SHAPES = {kind: msgspec.defstruct(kind, list(fields.items())) for kind, fields in _NEEDED.items()}


def check_details(rows: list[Row]) -> None:
    for row in rows:
        if shape := _SHAPES.get(row.get("kind", "")):
            try:
                msgspec.convert(row["details"], shape)
                msgspec.convert(row["details"].get("attached_by"), str | None)
                msgspec.convert(row["details"].get("hold"), Hold | None)
                msgspec.convert(row["details"].get("known", {}), dict[str, Known])
                msgspec.convert(row["details"].get("unproven", []), list[str])
                msgspec.convert(row["details"].get("values", {}), dict[str, float])
            except msgspec.ValidationError as error:
                raise DataError(f"An event of the kind {row['kind']} is not valid: {error}.") from None
