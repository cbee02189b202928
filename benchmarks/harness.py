"""Side-by-side timing. Each `bench_*.py` here has a `run()` that yields `Figure`s."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """Seconds for one piece of work, ours and (where there is one) a peer's from the same run."""

    work: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    note: str = ""


def side_by_side(contenders: Mapping[str, Callable[[], object]], rounds: int = 7) -> dict[str, float]:
    """Best seconds per call. Turns alternate, so a busy moment costs every contender alike."""
    calls = {}
    for name, work in contenders.items():
        work()
        calls[name] = max(1, int(0.02 / _seconds_per_call(work, 1)))
    turns = [
        {name: _seconds_per_call(contenders[name], n) for name, n in calls.items()} for _ in range(rounds)
    ]
    return {name: min(turn[name] for turn in turns) for name in contenders}


def _seconds_per_call(work: Callable[[], object], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        work()
    return (time.perf_counter() - start) / calls
