"""What a box and its hub tell each other in JSON. Records travel as a `batches.Batch`."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field

from specsort.edge.lost_standards import Acceptance
from specsort.edge.standing import Standing
from specsort.lab.orders import Entry
from specsort.settings import Name

# Rises when a hub can no longer take an older box's records, or the other way round.
PROTOCOL = 1
CHECK_IN_SECONDS = 5.0
MAX_FORMER_NAMES = 100
MAX_TEXT = 2000

Text = Annotated[str, BeforeValidator(lambda text: text[:MAX_TEXT] if isinstance(text, str) else text)]
Count = Annotated[int, Field(ge=0, lt=2**63)]


class BoxInstrument(BaseModel):
    id: Text
    kind: Text
    status: Text
    message: Text | None
    model: Text | None
    model_version: Count | None
    simulated: bool
    reference_at: Text | None
    former_names: list[Text] = Field(default=[], max_length=MAX_FORMER_NAMES)
    model_sha256: Text | None = Field(default=None, description="Of the version that judges its spectra now.")
    model_problem: Text | None = Field(default=None, description="Why the active version cannot judge them.")
    standardised: bool = Field(default=False, description="Whether that version is moved to it on the box.")


class Assignment(BaseModel):
    name: Name
    version: Count = Field(description="The hub's number for it.")
    pinned: bool = Field(description="If not, it follows the hub's active version.")
    sha256: Text


class AssignedModel(Assignment):
    state: Literal["active", "pending", "failed"]
    message: Text | None = None


class BoxDisk(BaseModel):
    """As the box's own `GET /space` gives it."""

    status: Text
    message: Text
    free_bytes: Count
    days_left: float | None = Field(ge=0, allow_inf_nan=False)


class BoxReport(BaseModel):
    """How a box is, as it says at each check-in."""

    protocol: int
    release: Text
    backlog: Count
    oldest_waiting: Text | None
    instruments: list[BoxInstrument] = Field(max_length=1000)
    models: list[AssignedModel] = Field(max_length=1000)
    worklist: Text | None = Field(default=None, description="A digest of the hub's entries that wait on it.")
    disk: BoxDisk | None = None
    open_samples: list[Text] | None = Field(default=None, description="Null while samples wait to be sent.")


class Refused(BaseModel):
    """Records of one stream, by the box's serial numbers. `id` is that of the last."""

    stream: str
    id: str
    first: int
    last: int


class BackedUp(BaseModel):
    """A backup of the hub holds the box's results up to this one, but for those that it had refused."""

    last_result: str
    refused: list[tuple[int, int]] | None


class Instructions(BaseModel):
    """The hub's answer to a check-in."""

    protocol: int = PROTOCOL
    box: str
    models: list[Assignment]
    refused: int = Field(description="How many of the box's records the hub has refused.")
    refused_results: list[tuple[int, int]] | None = Field(
        default=None, description="Spans of its serial numbers that cover every refused result."
    )
    backed_up: BackedUp | None = None
    silent_seconds: float | None = Field(default=None, description="Since the hub last heard from the box.")
    retry: list[Refused] = []
    standing: list[Standing] = Field(default=[], description="Its instruments' open holds and schedules.")
    standardised: list[Acceptance] = Field(default=[], description="What its instruments have in force.")
    worklist: list[Entry] | None = Field(default=None, description="All that wait, unless the box has them.")


class RecordIds(BaseModel):
    ids: dict[str, str] = Field(max_length=100, description="One record's id for each stream.")


class BatchReceipt(BaseModel):
    """What became of a batch. Unless it is `stored`, none of it was."""

    status: Literal["stored", "gap", "models_needed"]
