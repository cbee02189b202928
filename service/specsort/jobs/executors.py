"""Where a job runs the pieces of its work that are independent of each other."""

import multiprocessing
import os
import threading
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor

from specsort.settings import Settings

_MOST_WORKERS = 8


def open_executor(settings: Settings) -> Executor:
    """Local processes, which leave one core to the service. A single worker needs no further process."""
    workers = settings.job_workers or min((os.cpu_count() or 1) - 1, _MOST_WORKERS)
    if workers <= 1:
        return ThreadPoolExecutor(1)
    return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), initializer=_end_with_parent)


def _end_with_parent() -> None:
    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
