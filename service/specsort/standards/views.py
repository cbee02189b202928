"""Standardisations as people see them."""

from pydantic import BaseModel, Field

from specsort.records import Release, Result
from specsort.standards.choosing import dataset_for
from specsort.standards.drafts import Standard
from specsort.standards.judges import Judges
from specsort.store import results, standards
from specsort.store.database import Connection, Database, Row, reads
from specsort.store.models import Models


class StandardView(Standard):
    originals: list[str] = Field(description="The ids of its spectra on the first instrument.")
    results: list[Result] = Field(description="Of its spectra on this instrument.")


class Turn(BaseModel):
    sample: str | None = Field(
        description="The standard in the beam; null while exports count by their names."
    )
    by: str
    until: str


class Summary(BaseModel):
    id: str
    instrument: str
    state: standards.State
    paired: bool = Field(description="Whether the standards are measured on the first instrument too.")
    created_at: str
    created_by: str
    accepted: Release | None
    undone: Release | None


class Standardisation(Summary):
    standards: list[StandardView]
    measuring: Turn | None


class Standing(BaseModel):
    instrument: str
    model: str | None
    active_version: int | None
    model_version: int | None = Field(description="The version that judges the instrument's spectra.")
    moved_from: int | None
    problem: str | None = Field(description="Why the active version does not judge them.")
    dataset: str | None = Field(description="From which standards can be suggested.")
    in_force: Standardisation | None
    draft: Standardisation | None
    earlier: list[Summary] = Field(description="Replaced and undone ones, newest first.")


@reads
def view(connection: Connection, standardisation_id: str) -> Standardisation:
    row, links = (
        standards.get(connection, standardisation_id),
        standards.links(connection, standardisation_id),
    )
    ids = [link.result_id for link in links if link.result_id]
    found = {result["id"]: result for result in results.with_ids(connection, ids)}
    shown = {each["sample"]: StandardView(**each, originals=[], results=[]) for each in row.standards}
    for link in links:
        if link.result_id:
            shown[link.standard].results.append(found[link.result_id])
        else:
            shown[link.standard].originals.append(link.spectrum_id)
    turn = standards.turn_of(connection, row.id)
    return Standardisation(
        **dict(_summary(row)),
        standards=list(shown.values()),
        measuring=Turn(sample=turn.standard, by=turn.actor, until=turn.ends_at) if turn else None,
    )


def standing(
    database: Database, models: Models, judges: Judges, instrument: str, model: str | None
) -> Standing:
    choice = judges.report(instrument, model)
    active = models.get(model) if model and (choice.version or choice.standardised) else None
    decided = standards.of_instrument(database, instrument, "accepted", "undone")[::-1]
    in_force = next((row.id for row in decided if row.state == "accepted"), None)
    draft = next((row.id for row in standards.of_instrument(database, instrument, "draft")), None)
    return Standing(
        instrument=instrument,
        model=model,
        active_version=active.version if active else None,
        model_version=choice.version.version if choice.version else None,
        moved_from=choice.version.moved_from if choice.version else None,
        problem=choice.problem,
        dataset=dataset_for(database, active) if active else None,
        in_force=view(database, in_force) if in_force else None,
        draft=view(database, draft) if draft else None,
        earlier=[_summary(row) for row in decided if row.id != in_force],
    )


def _summary(row: Row) -> Summary:
    return Summary.model_validate(row._asdict())
