"""Where a job runs the pieces of its work that are independent of each other."""

import multiprocessing
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from specsort.jobs.dask_executor import DaskExecutor
from specsort.settings import Settings

_MOST_WORKERS = 8
_MOST_UNDER_WAY = 32

Tag = TypeVar("Tag")
Task = TypeVar("Task")
Value = TypeVar("Value")


@dataclass(frozen=True)
class JobContext:
    """What a job's work is given. `progress` takes the steps done, their total and their name."""

    settings: Settings
    progress: Callable[[int, int, str], None]
    executor: Executor
    job: str


def open_executor(settings: Settings) -> Executor:
    """The cluster, or else local processes that leave one core to the service."""
    if settings.dask_scheduler:
        return DaskExecutor(settings.dask_scheduler)
    workers = settings.job_workers or min((os.cpu_count() or 1) - 1, _MOST_WORKERS)
    if workers <= 1:
        return ThreadPoolExecutor(1)
    return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), initializer=_end_with_parent)


def in_order(
    executor: Executor, work: Callable[[Task], Value], tasks: Iterable[tuple[Tag, Task]]
) -> Iterator[tuple[Tag, Value]]:
    """Like `Executor.map`, but it takes only a few tasks ahead. Each one's tag stays in this process."""
    under_way: deque[tuple[Tag, Future[Value]]] = deque()
    for tag, task in tasks:
        under_way.append((tag, executor.submit(work, task)))
        while under_way and (len(under_way) >= _MOST_UNDER_WAY or under_way[0][1].done()):
            tag, future = under_way.popleft()
            yield tag, future.result()
    while under_way:
        tag, future = under_way.popleft()
        yield tag, future.result()


def _end_with_parent() -> None:
    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
