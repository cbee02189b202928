"""A model version's first and latest lots, in a time that hardly grows with the number of results."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from itertools import count, takewhile
from statistics import median

from specsort.drift.rule import BASELINE, RECENT, Lot
from specsort.records import Result
from specsort.store.columns import timestamp
from specsort.store.drift import BEGINNING, END, Entry, Trail
from specsort.store.history import Position
from specsort.store.search_keys import text_key

_BLOCK = 40
_MOST_BLOCKS = 60
_LEAST_LEAP = timedelta(milliseconds=1)
# For an unknown result whose own score says nothing: too weak, far from its class, or unlike anything.
_JUST_UNKNOWN, _UNLIKE = 1.01, 1e6

Key = tuple[str, ...]


def score_of(result: Result) -> float:
    score = _UNLIKE if result["gate_score"] is None else result["gate_score"]
    return max(score, _JUST_UNKNOWN) if result["verdict"] == "unknown" else score


def version_of(result: Result) -> tuple[str | None, int | None]:
    return result["model"], result["model_version"]


def time_of(entry: Entry) -> datetime:
    return datetime.fromisoformat(entry.position[0])


def newest(trail: Trail) -> Entry | None:
    return next((entry for entry in _walk(trail, END, lambda _: True) if entry.routine), None)


@dataclass(frozen=True)
class Beginning:
    """A version's first results on an instrument. Once `whole`, later results add nothing to it."""

    version: tuple[str | None, int | None]
    start: Position
    entries: list[Entry]
    whole: bool


def beginning(trail: Trail, last: Entry) -> Beginning:
    """Of the version that judged `last`."""
    start = _start(trail, last)
    walk, tally = _walk(trail, start, partial(_alike, last), forward=True), count()
    entries = _some_lots((entry for entry, _ in zip(walk, tally, strict=False)), last, BASELINE)
    # Among long lots, the walk can use up its reads before it has met enough of them.
    whole = next(tally) == _BLOCK * _MOST_BLOCKS or len({_key(entry.result) for entry in entries}) == BASELINE
    return Beginning(version_of(last.result), start, entries, whole)


def both_ends(trail: Trail, first: Beginning, last: Entry, is_foreign: Callable[[Result], bool]) -> list[Lot]:
    """The version's lots, oldest first, without those in the middle."""
    back = _walk(trail, (last.position[0], last.position[1] + 1), partial(_alike, last))
    latest = _some_lots(takewhile(lambda entry: entry.position > first.start, back), last, RECENT)
    results = {entry.position: entry.result for entry in [*first.entries, *latest]}
    lots: dict[Key, list[Result]] = {}
    for position in sorted(results):
        lots.setdefault(_key(results[position]), []).append(results[position])
    return list(_scored(lots.values(), is_foreign))


def _alike(last: Entry, entry: Entry) -> bool:
    return entry.routine and version_of(entry.result) == version_of(last.result)


def _some_lots(walk: Iterable[Entry], last: Entry, wanted: int) -> list[Entry]:
    met, entries = set(), []
    for entry in filter(partial(_alike, last), walk):
        met.add(_key(entry.result))
        if len(met) > wanted:
            break
        entries.append(entry)
    return entries


def _key(result: Result) -> Key:
    """A lot, or else a sample, counts once a day. A result that names neither counts by itself."""
    day, lot, sample = result["created_at"][:10], text_key(result.get("lot")), text_key(result["sample"])
    return ("lot", lot, day) if lot else ("sample", sample, day) if sample else (result["id"],)


def _scored(lots: Iterable[list[Result]], is_foreign: Callable[[Result], bool]) -> Iterator[Lot]:
    """Samples of quite another material that name no lot are taken as one lot a day."""
    foreign_days = set()
    for results in lots:
        lot = Lot(results[0]["created_at"], median(map(score_of, results)))
        if lot.score > 1 and not results[0].get("lot") and is_foreign(max(results, key=score_of)):
            if lot.at[:10] in foreign_days:
                continue
            foreign_days.add(lot.at[:10])
        yield lot


def _walk(
    trail: Trail, position: Position, counts: Callable[[Entry], bool], *, forward: bool = False
) -> Iterator[Entry]:
    """Entries from a position on. It leaps ever further through a long lot, or what does not count."""
    leap, seen = timedelta(0), set[Key]()
    for _ in range(_MOST_BLOCKS):
        block = trail.read(position, _BLOCK, forward=forward)
        yield from block
        if len(block) < _BLOCK:
            return
        keys = {_key(entry.result) for entry in block if entry.routine and counts(entry)}
        if fresh := len(keys - seen):
            leap = leap / 2 if fresh == 1 else timedelta(0)
        else:
            leap = max(2 * leap, abs(time_of(block[-1]) - time_of(block[0])), _LEAST_LEAP)
        seen |= keys
        position = (
            (timestamp(time_of(block[-1]) + (leap if forward else -leap)), 0) if leap else block[-1].position
        )


def _start(trail: Trail, last: Entry) -> Position:
    """Just before the version's first result. No index has the version, so this halves the time between."""
    found, position, passed, before = last, BEGINNING, BEGINNING, last.position
    for _ in range(_MOST_BLOCKS):
        block = trail.read(position, _BLOCK, forward=True)
        if (own := next(filter(partial(_alike, last), block), None)) is None:
            passed = block[-1].position
        else:
            found, before = own, position
            if own is not block[0] or position == passed:
                break
        early, late = (datetime.fromisoformat(each[0]) for each in (passed, before))
        position = max(passed, (timestamp(early + (late - early) / 2), 0))
    return found.position[0], found.position[1] - 1
