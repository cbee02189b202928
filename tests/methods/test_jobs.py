import os
import socket
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from specsort.errors import ConflictError, UnavailableError
from specsort.jobs.runner import MAX_OPEN_JOBS, Jobs
from specsort.service import open_database
from specsort.settings import Settings
from specsort.store import jobs as store
from tests.methods import job_work
from tests.serving import wait_for

pytestmark = pytest.mark.job_processes


@pytest.fixture
def runner(tmp_path, monkeypatch):
    """Opens job runners that share one database, as several services do."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    opened = []

    def open_runner(url=None, job_workers=1):
        settings = Settings(data_dir=tmp_path, database_url=url, job_workers=job_workers)
        opened.append(database := open_database(settings))
        opened.append(jobs := Jobs(database, settings))
        return jobs

    yield open_runner
    for part in reversed(opened):
        part.close()


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(120)
        yield server


def submit(jobs, work):
    return jobs.submit("test", "subject", "tester", work, lambda _, output: {"output": output})["id"]


def ended(jobs, job_id):
    return wait_for(lambda: (job := jobs.get(job_id))["finished_at"] and job, 120)


def hanging(jobs, listener):
    job_id = submit(jobs, partial(job_work.hang, listener.getsockname()[1]))
    connection = listener.accept()[0]
    connection.settimeout(60)
    return job_id, closing(connection)


def test_work_runs_in_another_process_and_failures_block_nothing(runner):
    jobs = runner()
    ids = [
        submit(jobs, work) for work in (job_work.refuse, job_work.crash, job_work.vanish, job_work.squares)
    ]
    refused, crashed, vanished, done = (ended(jobs, job_id) for job_id in ids)
    assert (refused["state"], refused["error"]) == ("failed", "That cannot be done.")
    assert crashed["error"] == "An internal error; see the service's log."
    assert "ended early" in vanished["error"]
    pid, values = done["result"]["output"]
    assert (done["state"], values) == ("succeeded", [0, 1, 4, 9])
    assert pid != os.getpid()
    with pytest.raises(ConflictError, match="already succeeded"):
        jobs.cancel(ids[-1], "tester")


def test_another_service_sees_progress_and_its_cancel_ends_every_process(runner, database_url, listener):
    owner, other = runner(database_url, job_workers=2), runner(database_url)
    job_id, held = hanging(owner, listener)
    waiting = submit(owner, job_work.squares)
    with held as connection:
        assert wait_for(lambda: other.get(job_id)["progress"]) == {"done": 1, "total": 3, "what": "Hanging"}
        assert [other.cancel(each, "tester")["state"] for each in (waiting, job_id, job_id)] == [
            "cancelled"
        ] * 3
        assert connection.recv(1) == b""
    owner.close()
    assert [(job["state"], job["result"]) for job in other.newest("subject", 9)] == [("cancelled", None)] * 2


def test_the_queue_is_bounded_and_stopping_fails_what_is_open(runner, listener):
    jobs = runner()
    _, held = hanging(jobs, listener)
    for _ in range(MAX_OPEN_JOBS - 1):
        submit(jobs, job_work.squares)
    with pytest.raises(UnavailableError, match="no more jobs"):
        submit(jobs, job_work.squares)
    with held as connection:
        jobs.close()
        assert connection.recv(1) == b""
    assert [job["error"] for job in runner().newest(None, 99)] == [store.INTERRUPTED] * MAX_OPEN_JOBS


def test_the_job_of_a_killed_service_fails_once_its_lease_runs_out(
    runner, database_url, tmp_path, monkeypatch
):
    jobs = runner(database_url)
    database = open_database(Settings(data_dir=tmp_path, database_url=database_url))
    with closing(database), database.write() as connection:
        alive = store.add(connection, "test", "subject", "tester")["id"]
        monkeypatch.setattr(store, "LEASE_SECONDS", -1)
        dead = store.add(connection, "test", "subject", "tester")["id"]
    assert (jobs.get(dead)["state"], jobs.get(dead)["error"]) == ("failed", store.INTERRUPTED)
    assert jobs.get(alive)["state"] == "queued"
