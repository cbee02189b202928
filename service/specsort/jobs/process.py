"""The service's side of a job's process."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from specsort.jobs.executors import JobContext
from specsort.settings import Settings
from specsort_models.errors import SpecsortError

# Threads inside the numerical libraries would take the cores that the executor leaves to the service.
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
# On Windows; elsewhere the process lowers its own.
_LOW_PRIORITY = getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0)


class JobProcess:
    """Runs one piece of work. Any thread may call `kill`, also before `run`."""

    def __init__(self) -> None:
        self.progress: dict[str, Any] | None = None
        self._child: subprocess.Popen[bytes] | None = None
        self._killed = False

    def run(self, settings: Settings, job_id: str, work: Callable[[JobContext], object]) -> object:
        """What the work returns. Its refusals are raised as SpecsortError, and its faults as RuntimeError."""
        command, pipe = [sys.executable, "-P", "-m", "specsort.jobs.worker"], subprocess.PIPE
        kind, content = "progress", None
        with (
            # Windows reports a broken pipe as an invalid argument.
            suppress(EOFError, OSError, pickle.UnpicklingError),
            subprocess.Popen(
                command, stdin=pipe, stdout=pipe, env=os.environ | _ONE_THREAD, creationflags=_LOW_PRIORITY
            ) as child,
        ):
            assert child.stdin and child.stdout
            self._child = child
            if self._killed:
                child.kill()
            pickle.dump((settings, job_id, work), child.stdin)
            child.stdin.flush()
            while kind == "progress":
                self.progress = content
                kind, content = pickle.load(child.stdout)
        if kind == "output":
            return content
        if kind == "fault":
            raise RuntimeError(content)
        raise SpecsortError(
            content if kind == "refusal" else "The job's process ended early. Is memory short?"
        )

    def kill(self) -> None:
        self._killed = True
        if self._child:
            self._child.kill()
