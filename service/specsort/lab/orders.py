"""What is asked for when a sample is announced or opened."""

import hashlib
from typing import Annotated, Any, Self

import orjson
from pydantic import AfterValidator, BaseModel, Field, StringConstraints, model_validator

from specsort.errors import ConflictError
from specsort.lab.limits import NewKnown, NewLimits
from specsort.records import MAX_SAMPLE_LENGTH
from specsort.store.search_keys import text_key

MAX_REPLICATES = 20
_MOST_LIMITS = 100

# A barcode reader may add a space or a line end.
Words = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_SAMPLE_LENGTH)]
Name = Annotated[Words, StringConstraints(pattern=r"^[^\x00-\x1f]+$")]
Optional = Annotated[
    Annotated[Words, StringConstraints(pattern=r"^[^\x00-\x1f]*$")] | None,
    AfterValidator(lambda text: text or None),
]
Replicates = Annotated[int, Field(ge=1, le=MAX_REPLICATES, strict=True)]
Reference = Annotated[Optional, Field(description="The LIMS's own. It comes back in the verdict.")]


class Order(BaseModel, extra="forbid"):
    sample: Name | None = Field(
        default=None, description="What to name exports by; CHECK-1 and so on if none."
    )
    claimed: str | None = Field(default=None, description="One of the model's classes, if it has any.")
    lot: Words | None = None
    replicates: Replicates = 1


class NewCheck(Order):
    known: dict[str, NewKnown] = Field(default={}, description="By quantity, in the model's units.")


class NewSample(Order):
    sample: Name
    limits: dict[str, NewLimits] = Field(default={}, description="By quantity, in the model's units.")
    replicates: Replicates = 3
    reference: Reference = None
    instrument: str | None = Field(default=None, description="Its next measurements become the replicates.")
    model: str | None = Field(default=None, description="Instead of an instrument, for uploaded files.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.instrument is None) == (self.model is None):
            raise ValueError("Give either an instrument or, for uploaded files, a model.")
        return self


class Entry(BaseModel, extra="forbid"):
    """A sample on the worklist. What it leaves out is given at the bench."""

    sample: Name
    lot: Optional = None
    claimed: Optional = None
    limits: dict[Name, NewLimits] = Field(default={}, max_length=_MOST_LIMITS)
    reference: Reference = None
    replicates: Replicates | None = None
    box: Optional = Field(default=None, description="On a hub, the one box that gets it; all by default.")

    def order_key(self) -> str:
        """The same id is a new order under another reference or, without references, in another lot."""
        return _digest(
            [text_key(self.sample), self.reference, None if self.reference else text_key(self.lot)]
        )

    def digest(self) -> str:
        return _digest(self.model_dump(exclude_none=True))

    def complete(self, new: NewSample) -> NewSample:
        """The bench may add to an entry, but the LIMS must not get a verdict on another claim."""
        filled: dict[str, Any] = {"sample": self.sample, "limits": new.limits | self.limits}
        for name in ("lot", "claimed", "reference", "replicates"):
            if (listed := getattr(self, name)) is not None:
                given = getattr(new, name) if name in new.model_fields_set else None
                self._require(not given or text_key(str(given)) == text_key(str(listed)), f"{name} {listed}")
                filled[name] = listed
        own = {text_key(name): limits for name, limits in self.limits.items()}
        for name, limits in new.limits.items():
            if listed := own.get(text_key(name)):
                self._require(
                    (limits.min, limits.max) == (listed.min, listed.max), f"other limits for {name}"
                )
                if name not in self.limits:
                    del filled["limits"][name]
        return new.model_copy(update=filled)

    def _require(self, agrees: bool, what: str) -> None:
        if not agrees:
            raise ConflictError(f"The worklist has {self.sample} with {what}. Correct or withdraw it there.")


def _digest(value: object) -> str:
    return hashlib.sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()[:32]
