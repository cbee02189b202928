"""Which model file judges each of a box's instruments: as the box reports it, and as its hub shows it."""

from typing import Any, Literal

from pydantic import Field

from specsort.edge.messages import MAX_FORMER_NAMES, AssignedModel, BoxInstrument
from specsort.errors import ArchiveError
from specsort.standards.judges import Judges
from specsort.store import history, instrument_names, spectra
from specsort.store import models as stored
from specsort.store.database import Connection, Database
from specsort_models.errors import SpecsortError
from specsort_models.model import Model, analyse

Use = Literal["in_use", "next_run", "unnamed", "unsuited"]


class NumberedInstrument(BoxInstrument):
    """`model_version` is the hub's number for the file, unless it is the box's own."""

    box_model_version: int | None
    own_model: bool = Field(description="Whether the file is none of the hub's versions of that name.")


class BoxModel(AssignedModel):
    use: Use | None = Field(default=None, description="What the box's instruments make of an active one.")


def describe(database: Database, judges: Judges, report: dict[str, Any]) -> BoxInstrument:
    """On a box: one of `Instruments.reports`, with its model. A camera keeps its version during a run.

    A moved version goes by its parent, which is what the hub assigned.
    """
    name, (judge, standardised, problem) = report["model"], judges.report(report["id"], report["model"])
    active = stored.active_versions(database).get(name)
    version = report["details"].get(
        "version_in_use", judge.version if judge else None if standardised else active
    )
    if version:
        version = stored.moved_versions(database, name).get(version, version)
    if judge and not problem:
        problem = _problem(database, judge.model, report["id"])
    return BoxInstrument(
        **report,
        model_version=version,
        former_names=instrument_names.former(database, report["id"])[:MAX_FORMER_NAMES],
        model_sha256=stored.digest(database, name, version) if version else None,
        model_problem=problem if active else None,
        standardised=standardised,
    )


def _problem(database: Database, model: Model, instrument: str) -> str | None:
    """Tried on the instrument's latest spectrum, so that it shows before the next scan is spoilt."""
    latest, _ = history.Search(database, history.Filters(instrument=instrument)).page(None, 1)
    try:
        for _, part in spectra.regroup(spectra.get(database, result["spectrum_id"]) for result in latest):
            [answer] = analyse(part, model)
            if "error" in answer:
                return answer["reason"]
    except ArchiveError:
        return None
    except SpecsortError as error:
        return str(error)
    return None


def use_of(model: AssignedModel, instruments: list[BoxInstrument]) -> BoxModel:
    def shown(use: Use, message: str | None = None) -> BoxModel:
        return BoxModel(**dict(model) | {"message": message}, use=use)

    if model.state != "active":
        return BoxModel(**dict(model))
    users = [each for each in instruments if each.model == model.name]
    if not users:
        return shown("unnamed", "No instrument of the box names it, so it judges only uploads.")
    if unsuited := next((each for each in users if each.model_problem), None):
        unmoved = unsuited.standardised and not _runs(unsuited, model)
        cause = "" if unmoved else f"It cannot judge the latest scan of {unsuited.id}. "
        return shown("unsuited", f"{cause}{unsuited.model_problem}")
    if behind := [each.id for each in users if not _runs(each, model)]:
        return shown("next_run", f"Stop and start {', '.join(behind)} to use it.")
    return shown("in_use")


def with_hubs_number(
    connection: Connection, instrument: BoxInstrument, assigned: list[AssignedModel]
) -> NumberedInstrument:
    number = next((model.version for model in assigned if _runs(instrument, model)), None)
    if number is None and instrument.model and instrument.model_sha256:
        number = stored.find(connection, instrument.model, instrument.model_sha256)
    return NumberedInstrument(
        **dict(instrument) | {"model_version": number or instrument.model_version},
        box_model_version=instrument.model_version,
        own_model=number is None and instrument.model_sha256 is not None,
    )


def _runs(instrument: BoxInstrument, model: AssignedModel) -> bool:
    if instrument.model != model.name or instrument.model_version is None:
        return False
    # A box of an earlier release sends no digest, and reports its active version.
    return instrument.model_sha256 == model.sha256 if instrument.model_sha256 else model.state == "active"
