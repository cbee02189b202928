"""Runs that are cut off, a full disk, and two replicas."""

import errno
import itertools
import os
import shutil
import threading
from types import SimpleNamespace

import pytest

from specsort import archive_files
from specsort.retention import measurements, run
from specsort.retention.rule import Rule
from specsort.retention.runner import Retention
from specsort.store import archives, retention
from specsort.store.protection import Confirmed
from tests.retention.aged import BOTH, age_everything, apply, export, original, places, upload
from tests.serving import fruit


class Killed(BaseException):
    pass


@pytest.fixture
def old(lab, monkeypatch):
    results = [upload(lab.http, number) for number in range(4)]
    age_everything(monkeypatch)
    return results


def replica(lab):
    """One that runs only when a test says so."""
    return Retention(lab.service.settings, lab.service.database, threading.Event(), Confirmed)


def assert_whole(lab, old):
    for number, one in enumerate(old):
        assert original(lab.http, one).content == export(number)
        assert lab.get(f"/spectra/{one['spectrum_id']}")["y"] == fruit(seed=number).y[0].tolist()


def test_a_run_may_end_at_any_step(lab, old, shelf, monkeypatch):
    monkeypatch.setattr(measurements, "_STEP_ITEMS", 2)
    runner, note = replica(lab), archives.note
    runner.set_rule(Rule(**BOTH), "tests", "Room.")
    (shelf / f".specsort-{retention.get(lab.service.database).id}-spectra.zip.partial").touch()
    for last in itertools.count():
        steps = itertools.count()

        def step(*_, steps=steps, last=last):
            if next(steps) == last:
                raise Killed

        monkeypatch.setattr(run.Run, "pace", step)
        monkeypatch.setattr(archives, "note", lambda *arguments, step=step: step() or note(*arguments))
        try:
            runner.run_if_due()
            break
        except Killed:
            if last % 4 == 0:
                assert_whole(lab, old)
    assert last > 15
    assert_whole(lab, old)
    assert {places(lab.http, one) for one in old} == {("archive", "archive")}
    assert not list(shelf.glob(".*"))


def test_nothing_leaves_for_a_file_that_could_not_be_written(lab, old, shelf, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def spoil(descriptor):
        os.pwrite(descriptor, b"spoilt", 400)

    faults = {
        "No space": (os, "fsync", full),
        "damaged": (os, "fsync", spoil),
        "Make room": (shutil, "disk_usage", lambda _: SimpleNamespace(free=10**6)),
    }
    runner = replica(lab)
    runner.set_rule(Rule(**BOTH), "tests", "Room.")
    for words, fault in faults.items():
        with monkeypatch.context() as patch:
            patch.setattr(*fault)
            runner.run_now()
            runner.run_if_due()
        last = runner.state().last_run
        assert (words in last.problem, last.moved, list(shelf.iterdir())) == (True, {}, [])
    assert apply(lab.http)["moved"] == {"originals": 4, "spectra": 4}


def test_a_daily_run_leaves_alone_a_folder_whose_share_is_gone(lab, old, shelf, monkeypatch):
    runner = replica(lab)
    runner.set_rule(Rule(**BOTH), "tests", "Room.")
    runner.run_if_due()
    later = upload(lab.http, 5)
    age_everything(monkeypatch)
    shelf.rename(shelf.with_name("share"))
    shelf.mkdir()
    with monkeypatch.context() as patch:
        patch.setattr("specsort.retention.runner._EVERY", retention.timedelta(0))
        runner.run_if_due()
    assert "Connect its drive or share" in runner.state().problem
    assert "specsort_retention_ok 0.0" in lab.http.get(lab.url + "/metrics").text
    assert (places(lab.http, later), list(shelf.iterdir())) == (("database", "database"), [])
    assert apply(lab.http)["moved"] == {"originals": 1, "spectra": 1}
    assert "specsort_retention_ok 1.0" in lab.http.get(lab.url + "/metrics").text


def test_one_replica_works_and_only_under_the_standing_rule(lab, old, shelf, monkeypatch):
    first, second, check, seen = replica(lab), replica(lab), archive_files.check, []
    first.set_rule(Rule(**BOTH), "tests", "Room.")

    def meanwhile(*arguments):
        second.run_if_due()
        seen.append(second.state().running)
        second.set_rule(Rule(), "tests", "That was a slip.")
        return check(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(archive_files, "check", meanwhile)
        first.run_if_due()
    assert (seen, list(shelf.iterdir())) == ([True], [])
    assert {places(lab.http, one) for one in old} == {("database", "database")}

    first.set_rule(Rule(**BOTH), "tests", "Room.")
    assert retention.claim(lab.service.database, "killed", retention.get(lab.service.database))
    second.run_if_due()
    assert not any(shelf.iterdir())
    monkeypatch.setattr(retention, "_SILENCE", retention.timedelta(0))
    second.run_if_due()
    assert second.state().last_run.moved == {"originals": 4, "spectra": 4}
