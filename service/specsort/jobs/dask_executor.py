"""A Dask cluster as an executor that fails, where Dask's own would wait for ever for a worker."""

import pickle
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from importlib import metadata
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from specsort.errors import ConfigError
from specsort_models.errors import SpecsortError

_RELEASE = metadata.version("specsort")
_POLL_SECONDS = 0.02

Value = TypeVar("Value")


class DaskError(SpecsortError):
    """The cluster failed, not the work."""


class DaskExecutor(Executor):
    """Work fails once the scheduler has not answered, or has had no workers, for Dask's connect timeout."""

    def __init__(self, address: str) -> None:
        try:
            import dask
            import distributed
        except ImportError:
            raise ConfigError(
                'dask_scheduler needs an extra; in the checkout: pip install ".[dask]"'
            ) from None
        connect: Any = distributed.Client  # which has no types
        self._address, self._release = address, _RELEASE
        self._timeout = self._workerless_seconds = dask.utils.parse_timedelta(
            dask.config.get("distributed.comm.timeouts.connect")
        )
        try:
            self._client: Any = connect(address, set_as_default=False, direct_to_workers=False)
        except (OSError, TypeError, ValueError) as error:
            raise self._error(f"cannot be reached ({error}). Start it, or mend dask_scheduler") from None
        self._waiting: dict[Future[Any], Any] = {}
        self._failure: DaskError | None = None
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="cluster", daemon=True)
        self._watcher.start()

    def submit(self, fn: Callable[..., Value], /, *args: Any, **kwargs: Any) -> Future[Value]:
        # As bytes, so that Dask takes no argument for one of its keys or tasks.
        work, future = pickle.dumps(partial(fn, *args, **kwargs)), Future[Value]()
        with self._lock:
            if self._failure:
                raise self._failure
            try:
                self._waiting[future] = self._client.submit(_perform, self._release, work, pure=False)
            except Exception as error:
                raise self._lost(error) from error
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Whatever has not ended is dropped."""
        self._closing.set()
        self._watcher.join()
        self._client.close()

    def _watch(self) -> None:
        try:
            had_workers = asked = time.monotonic()
            while not self._closing.wait(_POLL_SECONDS):
                self._collect()
                if (now := time.monotonic()) > asked + 1:
                    asked = now
                    if not self._waiting or self._client.nthreads(callback_timeout=self._timeout):
                        had_workers = now
                    elif now > had_workers + self._workerless_seconds:
                        raise self._error("has no workers. Start some, then start the job again")
        except Exception as error:
            with self._lock:
                self._failure = error if isinstance(error, DaskError) else self._lost(error)
            for future in self._waiting:
                if future.set_running_or_notify_cancel():
                    future.set_exception(self._failure)

    def _collect(self) -> None:
        for future, task in self._waiting.copy().items():
            if future.cancelled() or task.done():
                succeeded, outcome = (False, None) if future.cancelled() else pickle.loads(task.result())
                del self._waiting[future]  # Dask drops a task that nobody refers to
                if future.set_running_or_notify_cancel():
                    (future.set_result if succeeded else future.set_exception)(outcome)

    def _lost(self, error: Exception) -> DaskError:
        cause = f"{type(error).__name__}: {error}".partition("\n")[0][:200]
        return self._error(
            f"failed ({cause}). Check that its scheduler and workers run, "
            f"with specsort {_RELEASE} and enough memory, then start the job again"
        )

    def _error(self, what: str) -> DaskError:
        return DaskError(f"The Dask cluster at {self._address} {what}.")


def _perform(release: str, pickled: bytes) -> bytes:
    """On a worker. The work's own error is returned, so that any which is raised is the cluster's."""
    try:
        if release != _RELEASE:
            raise DaskError(f"A Dask worker runs specsort {_RELEASE}, and the service {release}.")
        work = pickle.loads(pickled)
        # More threads add in another order. Only now are the work's libraries loaded.
        threadpool_limits(1)
        return pickle.dumps((True, work()))
    except Exception as error:
        error.add_note(traceback.format_exc())
        return pickle.dumps((False, error))
