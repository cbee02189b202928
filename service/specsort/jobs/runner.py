"""Runs the jobs that this service accepted, one at a time, and answers for those of every service."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

import stamina
import structlog

from specsort.errors import ConflictError, UnavailableError
from specsort.jobs.executors import JobContext
from specsort.jobs.process import JobProcess
from specsort.settings import Settings
from specsort.store import audit, jobs
from specsort.store.columns import timestamp
from specsort.store.database import Connection, Database
from specsort.store.jobs import Job
from specsort_models.errors import SpecsortError

# A waiting job holds its upload in memory.
MAX_OPEN_JOBS = 8
_TICK_SECONDS = 0.5

Output = TypeVar("Output")
Finish = Callable[[Connection, Output], dict[str, Any]]

log = structlog.get_logger(__name__)
# Hours of work should outlast a short outage of the database.
_patiently = stamina.retry(on=UnavailableError, attempts=None, timeout=jobs.LEASE_SECONDS)


class Jobs:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._own: dict[str, JobProcess] = {}
        self._admitting, self._closing = threading.Lock(), threading.Event()
        self._queue = ThreadPoolExecutor(1, "jobs")
        self._keeper = threading.Thread(target=self._keep, name="job-leases", daemon=True)
        self._keeper.start()

    def submit(
        self,
        kind: str,
        subject: str,
        actor: str,
        work: Callable[[JobContext], Output],
        finish: Finish[Output],
    ) -> Job:
        """Queue a job.

        `work` is pickled, and runs in a process of its own. `finish` gets its output here, inside the
        transaction that records success, and returns the job's JSON-ready result.
        """
        with self._admitting:
            if len(self._own) >= MAX_OPEN_JOBS or self._closing.is_set():
                raise UnavailableError(
                    f"The service takes no more jobs now ({MAX_OPEN_JOBS} at most). Try again."
                )
            with self._database.write() as connection:
                job = jobs.add(connection, kind, subject, actor)
                audit.record(connection, actor, "job started", subject, job=job["id"], kind=kind)
            self._own[job["id"]] = JobProcess()
            self._queue.submit(self._run, job["id"], work, finish)
        return job

    def get(self, job_id: str) -> Job:
        self._fail_abandoned()
        return jobs.get(self._database, job_id)

    def newest(self, subject: str | None, limit: int) -> list[Job]:
        self._fail_abandoned()
        return jobs.newest(self._database, subject, limit)

    def cancel(self, job_id: str, actor: str) -> Job:
        """The job can no longer succeed once this returns; whichever service runs it then kills it."""
        with self._database.write() as connection:
            cancelled, job = jobs.end(connection, job_id, "cancelled"), jobs.get(connection, job_id)
            if cancelled:
                audit.record(connection, actor, "job cancelled", job["subject"], job=job_id)
        if job["state"] != "cancelled":
            raise ConflictError(f"The job has already {job['state']}.")
        return job

    def close(self) -> None:
        with self._admitting:
            self._closing.set()
        self._keeper.join()
        own = dict(self._own)
        with suppress(UnavailableError):  # their leases run out instead
            for job_id in own:
                self._fail(job_id, jobs.INTERRUPTED)
        for process in own.values():
            process.kill()
        self._queue.shutdown(cancel_futures=True)

    def _run(self, job_id: str, work: Callable[[JobContext], Any], finish: Finish[Any]) -> None:
        try:
            if _patiently(jobs.change)(self._database, job_id, state="running", started_at=timestamp()):
                self._succeed(job_id, finish, self._own[job_id].run(self._settings, job_id, work))
        except Exception as error:
            if not (refused := isinstance(error, SpecsortError)):
                log.exception("job failed", job=job_id)
            with suppress(UnavailableError):
                self._fail(job_id, str(error) if refused else "An internal error; see the service's log.")
        finally:
            del self._own[job_id]

    @_patiently
    def _succeed(self, job_id: str, finish: Finish[Any], output: object) -> None:
        with self._database.write() as connection:
            if jobs.still_open(connection, [job_id]):
                jobs.end(connection, job_id, "succeeded", result=finish(connection, output), progress=None)

    def _fail(self, job_id: str, error: str) -> None:
        jobs.end(self._database, job_id, "failed", error=error)

    def _fail_abandoned(self) -> None:
        abandoned = [job_id for job_id in jobs.abandoned(self._database) if job_id not in self._own]
        for job_id in abandoned:
            self._fail(job_id, jobs.INTERRUPTED)

    def _keep(self) -> None:
        """Kill the jobs that were ended from outside; store the others' progress, and renew their leases."""
        stored, renewed = dict[str, Any](), time.monotonic()
        while not self._closing.wait(_TICK_SECONDS):
            if not (own := dict(self._own)):
                continue
            with suppress(UnavailableError):
                running = jobs.still_open(self._database, own.keys())
                for job_id in own.keys() - running:
                    own[job_id].kill()
                progress = {job_id: own[job_id].progress for job_id in running}
                if progress != stored or time.monotonic() - renewed > jobs.LEASE_SECONDS / 6:
                    with self._database.write() as connection:
                        for job_id, state in progress.items():
                            jobs.renew(connection, job_id, state)
                    stored, renewed = progress, time.monotonic()
