"""Work that a thread repeats beside the running service."""

import threading
from collections.abc import Callable

import structlog

from specsort.errors import UnavailableError

log = structlog.get_logger(__name__)


class Chore:
    """Takes a turn, pauses, and so on until `stopping`. A failed turn leaves its work to the next."""

    def __init__(
        self, name: str, turn: Callable[[], object], pause: float, stopping: threading.Event
    ) -> None:
        self._name, self._turn, self._pause, self._stopping = name, turn, pause, stopping
        self._woken = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self, *, at_once: bool = True) -> None:
        if at_once:
            self.wake()
        self._thread.start()

    def wake(self) -> None:
        """End the pause. During a turn, it ends the next one."""
        self._woken.set()

    def close(self, timeout: float | None = None) -> None:
        self._stopping.set()
        self.wake()
        if self._thread.is_alive():
            self._thread.join(timeout)

    def _run(self) -> None:
        waiting = False
        while not self._stopping.is_set():
            self._woken.wait(self._pause)
            self._woken.clear()
            if self._stopping.is_set():
                return
            try:
                self._turn()
                waiting = False
            except (UnavailableError, OSError) as error:
                if not waiting:
                    log.warning("a chore has to wait", chore=self._name, reason=str(error))
                waiting = True
            except Exception:
                log.exception("a chore failed", chore=self._name)
