"""An instrument's share of unknown results and its fit, period by period."""

import itertools
from datetime import timedelta

import numpy as np
from pydantic import BaseModel, Field

from specsort.drift.lots import score_of, time_of, version_of
from specsort.drift.rule import halfway
from specsort.store.columns import timestamp
from specsort.store.drift import END, Entry, Trail

_PERIODS = 40
_FEWEST, _MOST = 8, 100


class Period(BaseModel):
    since: str
    until: str
    model: str | None
    model_version: int | None
    results: int = Field(description=f"How many the figures rest on: the period's last {_MOST} at most.")
    share_unknown: float
    score: float = Field(description="The median gate score. An unknown result counts as above 1.")
    score_low: float = Field(description="The lower quartile.")
    score_high: float = Field(description="The upper quartile.")


def periods(trail: Trail, last: Entry, days: float) -> list[Period]:
    """Those of the days up to the last result, oldest first. A quiet one reaches back for more results."""
    earliest = timestamp(time_of(last) - timedelta(days)), 0
    [first] = trail.read(earliest, 1, forward=True)
    step, position, found = (time_of(last) - time_of(first)) / _PERIODS, END, list[Period]()
    while len(found) < 2 * _PERIODS and position > first.position:
        block = [entry for entry in trail.read(position, _MOST) if entry.position >= first.position]
        if not block:
            break
        start = timestamp(time_of(block[0]) - step), 0
        taken = _one_period([entry for entry in block if entry.routine], start[0])
        if taken:
            found.append(_figures(taken))
        # What a period leaves unread is skipped, but not another version's results that were read.
        changed = taken and any(_other_version(entry, taken[0]) for entry in block)
        position = taken[-1].position if changed else min(start, (taken or block)[-1].position)
    return found[::-1]


def onset(found: list[Period], usual: float, now: float) -> str | None:
    """When the last periods rose from the usual score towards the present one, if the chart shows it."""
    line, version = halfway(usual, now), (found[-1].model, found[-1].model_version)
    own = [period for period in found if (period.model, period.model_version) == version]
    raised = list(itertools.takewhile(lambda period: period.score > line, reversed(own)))
    return raised[-1].since if 0 < len(raised) < len(own) else None


def _other_version(entry: Entry, than: Entry) -> bool:
    return entry.routine and version_of(entry.result) != version_of(than.result)


def _one_period(entries: list[Entry], start: str) -> list[Entry]:
    alike = list(itertools.takewhile(lambda entry: not _other_version(entry, entries[0]), entries))
    return alike[: max(_FEWEST, sum(entry.position[0] >= start for entry in alike))]


def _figures(newest_first: list[Entry]) -> Period:
    results = [entry.result for entry in newest_first]
    low, middle, high = np.quantile([score_of(result) for result in results], [0.25, 0.5, 0.75])
    return Period(
        since=results[-1]["created_at"],
        until=results[0]["created_at"],
        model=results[0]["model"],
        model_version=results[0]["model_version"],
        results=len(results),
        share_unknown=sum(result["verdict"] == "unknown" for result in results) / len(results),
        score=middle,
        score_low=low,
        score_high=high,
    )
