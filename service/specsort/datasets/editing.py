"""Relabelling, regrouping, excluding and including what a data set holds."""

from typing import Annotated, Self

from pydantic import BaseModel, Field, StringConstraints, model_validator

from specsort.errors import ConflictError
from specsort.records import MAX_SAMPLE_LENGTH
from specsort.store import audit, labels, members
from specsort.store.database import Connection, writes
from specsort.store.members import Member

MOST_AT_ONCE = 1000
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_SAMPLE_LENGTH)]


class SampleKey(BaseModel, extra="forbid"):
    sample: str
    label: str


class Change(BaseModel, extra="forbid"):
    """What is not given stays as it is."""

    samples: list[SampleKey] = Field(default=[], max_length=MOST_AT_ONCE, description="Whole samples.")
    spectrum_ids: list[str] = Field(default=[], max_length=MOST_AT_ONCE)
    label: Words | None = None
    sample: Words | None = Field(default=None, description="Makes them replicates of this sample.")
    excluded: bool | None = Field(default=None, description="Whether training leaves them out.")
    reason: Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)] | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not (self.samples or self.spectrum_ids):
            raise ValueError("Choose samples or spectra.")
        if (self.label, self.sample, self.excluded) == (None, None, None):
            raise ValueError("Give a class, a sample id, or whether they are excluded.")
        if self.excluded and not self.reason:
            raise ValueError("An exclusion needs a reason.")
        return self


@writes
def apply(connection: Connection, dataset: str, change: Change, actor: str) -> None:
    chosen = _chosen(connection, dataset, change)
    was = {name: sorted({member[name] for member in chosen}) for name in ("label", "sample")}
    news = change.model_dump(include={"label", "sample"}, exclude_none=True)
    if change.excluded is not None:
        news["excluded"] = change.reason if change.excluded else None
    own = _own_values(connection, dataset, chosen, change.sample) if change.sample else {}
    changed = [m | news | own.get(m["spectrum_id"], {}) for m in chosen if m | news != m]
    if not changed:
        return
    labels.keep(connection, dataset, changed, actor, change.reason or None)
    actions = {
        "label": "relabelled",
        "sample": "regrouped",
        "excluded": "excluded" if change.excluded else "included",
    }
    for name in news:
        details = {} if name == "excluded" else {name: changed[0][name], "was": was[name]}
        ids = [member["spectrum_id"] for member in changed]
        audit.record(
            connection,
            actor,
            f"spectra {actions[name]}",
            dataset,
            change.reason or None,
            **details,
            samples=was["sample"],
            spectrum_ids=ids,
        )


def _own_values(
    connection: Connection, dataset: str, chosen: list[Member], sample: str
) -> dict[str, dict[str, object]]:
    """What each spectrum takes to that sample: no value that it shared with the scans that stay behind."""
    leaving = {member["spectrum_id"]: member for member in chosen if member["sample"] != sample}
    staying = {
        (member["sample"], *pair)
        for member in members.having(connection, dataset, "sample", {m["sample"] for m in leaving.values()})
        if member["label"] and not member["excluded"] and member["spectrum_id"] not in leaving
        for pair in (member["quantities"] or {}).items()
    }
    return {
        id_: {"quantities": dict(p for p in m["quantities"].items() if (m["sample"], *p) not in staying)}
        for id_, m in leaving.items()
        if m["quantities"]
    }


def _chosen(connection: Connection, dataset: str, change: Change) -> list[Member]:
    keys = {(each.sample, each.label) for each in change.samples}
    of_samples = members.having(connection, dataset, "sample", (sample for sample, _ in keys))
    chosen = {
        member["spectrum_id"]: member
        for member in [
            *(member for member in of_samples if (member["sample"], member["label"]) in keys),
            *members.having(connection, dataset, "spectrum_id", change.spectrum_ids),
        ]
        if member["label"]
    }
    if (
        keys - {(m["sample"], m["label"]) for m in chosen.values()}
        or set(change.spectrum_ids) - chosen.keys()
    ):
        raise ConflictError("Some of those are not in the data set, or have changed since. Nothing was done.")
    return list(chosen.values())
