"""What is said of each instrument's drift. It is worked out when asked for, so intake pays nothing."""

import threading
from collections.abc import Iterable
from functools import partial

from pydantic import BaseModel, Field

from specsort.drift import lots
from specsort.drift.chart import Period, onset, periods
from specsort.drift.rule import FEWEST, Finding, Level, Status, judge
from specsort.records import Result
from specsort.store import history, spectra, standards
from specsort.store.database import Connection, Database
from specsort.store.drift import END, Trail
from specsort.store.history import Position
from specsort.store.models import Models
from specsort_models.errors import SpecsortError
from specsort_models.model.resemblance import resembles_training

DAYS = 90


class Fit(BaseModel):
    lots: int
    score: float = Field(description="The median lot's gate score; above 1 is unknown.")
    share_unknown: float = Field(description="Of the lots.")


class Drift(BaseModel):
    instrument: str
    status: Status = Field(description="unsuited: this model version has never fitted this instrument.")
    message: str
    model: str | None = None
    model_version: int | None = None
    since: str | None = Field(default=None, description="About when it moved, where that is known.")
    usual: Fit | None = Field(default=None, description="The version's first lots on this instrument.")
    now: Fit | None = None

    @property
    def needs_attention(self) -> bool:
        return self.status in ("moved", "unsuited")


class DriftChart(Drift):
    periods: list[Period] = Field(description="Oldest first.")


class DriftWatch:
    def __init__(self, database: Database, models: Models) -> None:
        self._database, self._models = database, models
        # One at a time: pages that ask together share the work, and leave the connections to intake.
        self._turn = threading.Lock()
        # What was said of each instrument, and its newest result then.
        self._said: dict[str, tuple[Position, Drift]] = {}
        self._beginnings: dict[str, lots.Beginning] = {}

    def of(self, instruments: Iterable[str]) -> list[Drift]:
        with self._turn, self._database.read() as connection:
            facets = history.facets(connection)
            return [self._drift(connection, name, Trail(connection, name, facets)) for name in instruments]

    def chart(self, instrument: str, days: float = DAYS) -> DriftChart:
        with self._turn, self._database.read() as connection:
            trail = Trail(connection, instrument, history.facets(connection))
            drift, last = self._drift(connection, instrument, trail), lots.newest(trail)
            chart = DriftChart(**dict(drift), periods=periods(trail, last, days) if last else [])
        if chart.status == "moved" and chart.usual and chart.now and chart.periods and not chart.since:
            chart.since = onset(chart.periods, chart.usual.score, chart.now.score)
        return chart

    def _drift(self, connection: Connection, instrument: str, trail: Trail) -> Drift:
        drift = self._by_results(connection, instrument, trail)
        if drift.needs_attention and _is_just_standardised(connection, instrument, trail):
            return _without_lots(instrument)
        return drift

    def _by_results(self, connection: Connection, instrument: str, trail: Trail) -> Drift:
        latest, said = trail.read(END, 1), self._said.get(instrument)
        if latest and said and said[0] == latest[0].position:
            return said[1]
        if (last := lots.newest(trail)) is None:
            return _without_lots(instrument)
        first = self._beginnings.get(instrument)
        if not (first and first.whole and first.version == lots.version_of(last.result)):
            first = self._beginnings[instrument] = lots.beginning(trail, last)
        found = lots.both_ends(trail, first, last, partial(self._is_foreign, connection))
        finding = judge(found)
        drift = Drift(
            instrument=instrument,
            status=finding.status,
            message=_message(finding, len(found)),
            model=last.result["model"],
            model_version=last.result["model_version"],
            since=finding.since,
            usual=finding.usual and Fit(**finding.usual._asdict()),
            now=finding.now and Fit(**finding.now._asdict()),
        )
        self._said[instrument] = (latest or [last])[0].position, drift
        return drift

    def _is_foreign(self, connection: Connection, result: Result) -> bool:
        try:
            [(_, spectrum)] = spectra.regroup([spectra.get(connection, result["spectrum_id"])])
            model = self._models.get(result["model"] or "", result["model_version"]).model
            return not resembles_training(model, spectrum)[0]
        except SpecsortError:  # the spectrum or the model can no longer be read
            return False


def _is_just_standardised(connection: Connection, instrument: str, trail: Trail) -> bool:
    """Whether the standards in force have judged no lot yet."""
    in_force = standards.in_force(connection).get(instrument)
    if not in_force or (last := lots.newest(trail)) is None:
        return False
    return bool(standards.get(connection, in_force).accepted["at"] > last.position[0])


def _without_lots(instrument: str) -> Drift:
    return Drift(instrument=instrument, status="learning", message=_message(Finding("learning"), 0))


def _message(finding: Finding, lots_so_far: int) -> str:
    usual, now = finding.usual, finding.now
    if now is None:
        return (
            f"Drift is judged from {FEWEST} lots or samples with one model version; there are {lots_so_far}."
        )
    if usual is None:
        return f"The model has never fitted this instrument: {_unknown(now)} are unknown."
    if finding.status == "steady":
        return "The results fit the model as they did at first."
    if now.share_unknown >= usual.share_unknown + 0.15:
        at_first = f"{usual.share_unknown:.0%} at first"
        return f"The results have moved: {_unknown(now)} are unknown, against {at_first}."
    return (
        f"The results have moved: the gate score of the last {now.lots} lots or samples is {now.score:.2f}, "
        f"against {usual.score:.2f} at first. Above 1 they will be unknown."
    )


def _unknown(level: Level) -> str:
    return f"{level.share_unknown:.0%} of the last {level.lots} lots or samples"
