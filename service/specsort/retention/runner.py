"""Keep the rule, and carry it out: when it is set, when a manager asks, and once a day."""

import math
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import structlog
from pydantic import BaseModel, Field

from specsort.archive_files import Kind
from specsort.chores import Chore
from specsort.disk import reserve
from specsort.disk.space import LOW_BYTES
from specsort.errors import ConflictError
from specsort.retention import measurements, recordings
from specsort.retention.preview import Preview, preview, wait_for_hub
from specsort.retention.rule import Rule, require_means
from specsort.retention.run import CalledOffError, Confirmation, Run, is_asked_for
from specsort.settings import Settings
from specsort.store import restores, retention
from specsort.store.columns import in_the_future, new_id, timestamp
from specsort.store.database import Database, Row
from specsort_models.errors import SpecsortError

_EVERY = timedelta(days=1)
_AFTER_A_PROBLEM = timedelta(minutes=10)
_POLL_SECONDS = 30.0
_STOP_SECONDS = 5.0

log = structlog.get_logger(__name__)


class LastRun(BaseModel):
    finished_at: str
    moved: dict[Kind, int]
    problem: str | None


class RetentionState(BaseModel):
    rule: Rule = Rule()
    set_at: str | None = None
    set_by: str | None = None
    reason: str | None = None
    running: bool = Field(default=False, description="A run is under way, or about to begin.")
    last_run: LastRun | None = None
    problem: str | None = Field(default=None, description="The last run's, unless the rule now keeps all.")
    can_archive: bool = Field(description="Whether the settings name an archive folder.")
    can_drop: bool = Field(description="Whether this service is a box.")


class Retention:
    def __init__(
        self, settings: Settings, database: Database, stopping: threading.Event, confirmation: Confirmation
    ) -> None:
        self._settings, self._database = settings, database
        self._stopping, self._confirmation = stopping, confirmation
        self._holder = new_id()
        self._chore = Chore("retention", self._turn, _POLL_SECONDS, stopping)

    def start(self) -> None:
        self._chore.start()

    def close(self) -> None:
        self._chore.close(_STOP_SECONDS)

    def state(self) -> RetentionState:
        means = {"can_archive": bool(self._settings.archives), "can_drop": bool(self._settings.hub_url)}
        if (row := retention.get(self._database)) is None:
            return RetentionState.model_validate(means)
        now = {"running": retention.is_held(row) or _is_due(row), "problem": problem_of(row)}
        return RetentionState.model_validate(row._asdict() | means | now)

    def preview(self, rule: Rule) -> Preview:
        return preview(self._database, self._settings, rule, self._confirmation())

    def set_rule(self, rule: Rule, actor: str, reason: str) -> None:
        """A run under the old rule removes nothing more. Setting the same again changes nothing."""
        require_means(rule, self._settings)
        self._make_room_for(rule)
        with self._database.write() as connection:
            row = retention.get(connection)
            if rule != (Rule(**row.rule) if row else Rule()):
                retention.set_rule(connection, rule.model_dump(), actor, reason)
        self._chore.wake()

    def run_now(self) -> None:
        if not (state := self.state()).rule.cutoffs():
            raise ConflictError("The rule keeps everything, so there is nothing to run.")
        if not state.running:
            self._make_room_for(state.rule)
            retention.ask(self._database)
        self._chore.wake()

    def run_if_due(self) -> None:
        row = retention.get(self._database)
        if row is None or not _is_due(row):
            return
        self._make_room_for(Rule(**row.rule))
        if not retention.claim(self._database, self._holder, row):
            return
        outcome = None
        try:
            run = Run(self._settings, self._database, self._stopping, self._confirmation, self._holder, row)
            with suppress(CalledOffError):
                problem = _carry_out(run)
                last = LastRun(finished_at=timestamp(), moved=run.moved, problem=problem)
                outcome = last.model_dump() | {"asked": row.asked}
                (log.warning if problem else log.info)(
                    "retention rule ran", moved=last.moved, problem=problem
                )
        finally:
            retention.release(self._database, self._holder, outcome)

    def _make_room_for(self, rule: Rule) -> None:
        """Not for a rule that can free nothing: measurements would take the room, and it is given once."""
        with suppress(ConflictError):
            require_means(rule, self._settings)
            if rule.cutoffs():
                reserve.spend(self._database)

    def _turn(self) -> None:
        reserve.keep(self._database, math.inf if self.state().rule.cutoffs() else LOW_BYTES)
        self.run_if_due()


def problem_of(row: Row) -> str | None:
    """Why things may not be leaving as the rule says."""
    return row.last_run["problem"] if row.last_run and Rule(**row.rule).cutoffs() else None


def _is_due(row: Row) -> bool:
    if not Rule(**row.rule).cutoffs():
        return False
    if is_asked_for(row) or in_the_future((last := row.last_run)["finished_at"]):
        return True
    pause = _AFTER_A_PROBLEM if last["problem"] else _EVERY
    return datetime.fromisoformat(last["finished_at"]) + pause <= datetime.now(UTC)


def _carry_out(run: Run) -> str | None:
    """Returns the first problem. One kind's does not hold up the others, which may be what makes room."""
    if restores.pause(run.database):  # it would write to its original's archive folder
        return f"Nothing moves, as this restored database may be a trial copy. {restores.HOW_TO_RESUME}"
    problems, wait = [], wait_for_hub(run.database, run.rule, run.confirmation())
    for kind, cutoff in run.rule.cutoffs().items():
        try:
            if kind == "recordings":
                recordings.move(run, cutoff)
            elif run.rule.drops(kind) and not run.settings.hub_url:
                require_means(run.rule, run.settings)
            else:
                measurements.move(run, kind, cutoff)
        except SpecsortError as error:
            problems.append(str(error))
        except OSError as error:
            problems.append(f"Archiving {kind} stopped: {error.strerror}. Nothing is lost.")
        except CalledOffError:
            raise
        except Exception:
            log.exception("the retention rule failed", kind=kind)
            problems.append(f"Moving {kind} failed unexpectedly; the log has the cause.")
    return next(iter(problems), wait)
