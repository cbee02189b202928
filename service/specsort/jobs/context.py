"""What a job's work is given."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass

from specsort.settings import Settings


@dataclass(frozen=True)
class Context:
    """`progress` takes the steps done, their total, and what is being done. `job` is the job's id."""

    settings: Settings
    progress: Callable[[int, int, str], None]
    executor: Executor
    job: str
