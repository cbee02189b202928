"""When the fit has moved. It counts lots, so that neither replicates nor one bad lot can raise the alarm."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile
from statistics import median
from typing import Literal, NamedTuple

import numpy as np

Status = Literal["learning", "steady", "moved", "unsuited"]

BASELINE = 40
RECENT = 40
_LEAST_BASELINE = 10
_LEAST_RUN = 5
FEWEST = _LEAST_BASELINE + _LEAST_RUN
# In standard errors of the rank sum.
_SURE = 3.2
# Of the way from the usual score to the limit. Less is harmless, however sure it is.
_NOTABLE = 1 / 3
# Classes differ in their usual score, so a run of one class may rise this far with nothing amiss.
_HARMLESS = 0.5
_RARE = 0.001


class Lot(NamedTuple):
    """`score` is the median of its results' gate scores, and above 1 if most of them are unknown."""

    at: str
    score: float


class Level(NamedTuple):
    lots: int
    score: float
    share_unknown: float

    @classmethod
    def of(cls, scores: Sequence[float]) -> "Level":
        return cls(len(scores), median(scores), _unknown(scores) / len(scores))


@dataclass(frozen=True)
class Finding:
    status: Status
    usual: Level | None = None
    now: Level | None = None
    since: str | None = None


def judge(lots: Sequence[Lot]) -> Finding:
    """Of one model version's lots on one instrument, oldest first. Only the two ends matter."""
    scores = [lot.score for lot in lots]
    if len(scores) >= _LEAST_BASELINE and _never_fitted(scores):
        return Finding("unsuited", now=Level.of(scores[-RECENT:]), since=lots[0].at)
    if len(scores) < FEWEST:
        return Finding("learning")
    runs = range(_LEAST_RUN, min(RECENT, len(scores) - _LEAST_BASELINE) + 1)
    baseline = _before_any_change(scores[: BASELINE + _LEAST_RUN])
    splits = [(scores[:-run][:baseline], scores[-run:]) for run in runs]
    if moved := [split for split in splits if _fits_worse(*split) or _more_unknown(*split)]:
        usual, recent = max(moved, key=lambda split: _rank_sum(*split))
        # A run that fills the recent lots may have begun long before them.
        if len(recent) > RECENT - _LEAST_RUN:
            return Finding("moved", Level.of(usual), Level.of(recent))
        raised = _from_first_raised(usual, recent)
        return Finding("moved", Level.of(usual), Level.of(raised), lots[-len(raised)].at)
    usual, recent = splits[min(len(splits) - 1, _LEAST_RUN)]
    return Finding("steady", Level.of(usual), Level.of(recent))


def halfway(usual: float, now: float) -> float:
    """A rise is dated from when it passed this score."""
    return (usual + min(now, 1)) / 2


def _before_any_change(first: Sequence[float]) -> int:
    """How many of the first lots show what is usual. An early change must not become the norm."""
    splits = [(first[:cut], first[cut:]) for cut in range(_LEAST_BASELINE, len(first) - _LEAST_RUN + 1)]
    changes = [split for split in splits if _fits_worse(*split)]
    return len(max(changes, key=lambda split: _rank_sum(*split))[0]) if changes else BASELINE


def _unknown(scores: Sequence[float]) -> int:
    return sum(score > 1 for score in scores)


def _never_fitted(scores: Sequence[float]) -> bool:
    return all(
        _unknown(end) >= 0.4 * len(end) for end in (scores[:_LEAST_BASELINE], scores[-_LEAST_BASELINE:])
    )


def _centre_and_step(usual: Sequence[float]) -> tuple[float, float]:
    """The usual score, and the least rise from it that matters."""
    centre = min(median(usual), 1)
    return centre, max(_NOTABLE * (1 - centre), _HARMLESS - centre)


def _from_first_raised(usual: Sequence[float], recent: Sequence[float]) -> list[float]:
    """A run may start with good lots that rank high by chance."""
    centre, step = _centre_and_step(usual)
    line = max(centre + step / 2, halfway(centre, median(recent)))
    return list(dropwhile(lambda score: score <= line, recent))


def _fits_worse(usual: Sequence[float], recent: Sequence[float]) -> bool:
    centre, step = _centre_and_step(usual)
    # The last few must still be raised, so that the alarm ends soon after its cause.
    raised = median(recent) > centre + step and median(recent[-7:]) > centre + step / 2
    return raised and _rank_sum(usual, recent) > _SURE


def _rank_sum(usual: Sequence[float], recent: Sequence[float]) -> float:
    """Mann and Whitney's statistic, in standard errors."""
    m, n = len(usual), len(recent)
    return float(np.sign(np.subtract.outer(recent, usual)).sum() / math.sqrt(m * n * (m + n + 1) / 3))


def _more_unknown(usual: Sequence[float], recent: Sequence[float]) -> bool:
    """Fisher's exact test, for a fault that comes and goes while the median stays."""
    m, n, found = len(usual), len(recent), _unknown(recent)
    if found < _LEAST_RUN or not _unknown(recent[-7:]):
        return False
    total = found + _unknown(usual)
    ways = sum(math.comb(n, k) * math.comb(m, total - k) for k in range(found, total + 1))
    return ways / math.comb(m + n, total) < _RARE
