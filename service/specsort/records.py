"""What the service keeps and reports. The API's schema, the hub's checks and the exports derive from here."""

from typing import Annotated, Any, Literal, NotRequired, cast

from pydantic import Field, with_config
from typing_extensions import TypedDict

from specsort_models import results
from specsort_models.results import Answer

MAX_SAMPLE_LENGTH = 256
TIMESTAMP_PATTERN = r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$"
MEASURED_BY = "Who scanned or uploaded the replicate. For an export or an object, who opened its sample."

Id = Annotated[str, Field(min_length=32, max_length=32)]
Timestamp = Annotated[str, Field(pattern=TIMESTAMP_PATTERN)]
HoldCause = Literal["failed_check", "overdue_check"]
Conformance = Literal["conforms", "does_not_conform", "inconclusive"]
SampleVerdict = Conformance | Literal["pending", "on_hold", "cancelled"]
EventType = Literal["result", "sample.verdict", "hold.began", "hold.released", "instrument.state"]


class Release(TypedDict):
    at: str
    by: str
    reason: str


class Hold(TypedDict):
    id: Id
    cause: HoldCause
    since: Timestamp
    released: Release | None


class Limits(TypedDict):
    """What a sample may hold of a quantity."""

    min: float | None
    max: float | None
    unit: str | None
    trained: Annotated[
        list[float], Field(min_length=2, max_length=2, description="The model's trained range.")
    ]


class Known(TypedDict):
    """What a check sample holds of a quantity, and how far a replicate may be off."""

    value: float
    tolerance: float
    unit: str | None


class CameraObject(TypedDict):
    """Where an object lay, and how its pixels were classified. As in ENVI, `sample` is the pixel column."""

    line: float
    sample: float
    first_line: int
    last_line: int
    first_sample: int
    last_sample: int
    pixels: int
    shares: dict[str, float]
    first_line_at: NotRequired[Annotated[Timestamp, Field(description="When a live camera sent that line.")]]
    last_line_at: NotRequired[Timestamp]
    voted: NotRequired[Annotated[bool, Field(description="Whether the pixels could withhold the label.")]]


class LabFields(TypedDict, total=False):
    """What holds for a spectrum whichever model judges it."""

    lot: str | None
    claimed: str
    check: bool
    standard: Annotated[bool, Field(description="It was measured as a standard, and is of no lot.")]
    hold: Hold


@with_config({"extra": "allow"})  # a hub passes on the fields of a newer box
class Result(Answer, LabFields):
    """An answer as the service stores it."""

    id: Id
    spectrum_id: Id
    created_at: Timestamp
    instrument: str | None
    sample: str | None
    model: str | None
    model_version: int | None
    held: Annotated[bool, Field(description="True until the instrument's checks vouch for it: do not act.")]
    sample_id: NotRequired[Annotated[str, Field(description="The sample that it is a replicate of.")]]
    job: NotRequired[Annotated[str, Field(description="The job that added it: it is no new measurement.")]]
    corrects: NotRequired[Annotated[str, Field(description="The result that it takes the place of.")]]
    capture_id: NotRequired[str | None]
    object: NotRequired[CameraObject]
    box: NotRequired[str]
    box_model_version: NotRequired[int | None]
    measured_by: NotRequired[Annotated[str, Field(description=MEASURED_BY)]]


class Belonging(TypedDict, total=False):
    """The fields of a result that come from its sample."""

    sample: str | None
    sample_id: str
    lot: str | None
    claimed: str
    check: bool
    measured_by: str


class Event(TypedDict):
    id: Id
    type: EventType
    created_at: Timestamp
    data: Annotated[dict[str, Any], Field(description="What the matching GET route gave at that time.")]


def withheld(result: Result) -> Result:
    """The result as it is shown: while it is held, without what a program might act on."""
    return cast(Result, withhold(result)) if result["held"] else result


def withhold(answer: Answer) -> Answer:
    shown: Answer = {**answer, "label": None, "nearest": None, "confidence": None}
    if "quantities" in answer:
        shown["quantities"] = results.withheld(answer["quantities"])
    return shown
