"""The small requests that an event loop holds at one moment take each step together.

A step's code is then still in the processor's caches, and the requests share one commit.
"""

import asyncio
from collections.abc import Callable, Iterable
from typing import TypeVar

from specsort.errors import UnavailableError
from specsort.ingest.arrival import Arrival
from specsort.ingest.storing import Prepared, Receipt
from specsort.ingest.writer import Writer, settle

_Promise = asyncio.Future[list[Receipt]]
_Before = TypeVar("_Before")
_After = TypeVar("_After")


class Rounds:
    """For one event loop."""

    def __init__(self, prepare: Callable[[list[Arrival]], list[Prepared]], writer: Writer) -> None:
        self._prepare, self._writer = prepare, writer
        self._waiting: list[tuple[_Promise, Callable[[], Arrival]]] = []

    def join(self, read: Callable[[], Arrival]) -> _Promise:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._run)
        self._waiting.append((promise := loop.create_future(), read))
        return promise

    def _run(self) -> None:
        waiting, self._waiting = self._waiting, []
        jobs = _each(self._prepare, _each(lambda read: [read()], waiting))
        try:
            self._writer.enqueue(jobs)
        except UnavailableError as error:
            settle((promise, UnavailableError(str(error))) for promise, _ in jobs)


def _each(
    step: Callable[[_Before], _After], requests: Iterable[tuple[_Promise, _Before]]
) -> list[tuple[_Promise, _After]]:
    """A request that fails gets its error, and leaves the round."""
    passed = []
    for promise, value in requests:
        try:
            passed.append((promise, step(value)))
        except Exception as error:
            settle([(promise, error)])
    return passed
