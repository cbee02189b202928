"""Objects on their way to a writer whose commits the test ends."""

import threading
from concurrent.futures import Future
from types import SimpleNamespace

from specsort.acquisition.cameras import delivery
from specsort.errors import UnavailableError


def test_objects_queue_behind_a_slow_commit_and_are_counted_once_if_it_fails(monkeypatch):
    sent = []

    def submit(arrivals):
        sent.append((arrivals, Future()))
        return sent[-1][1]

    def commit(arrivals, future):
        future.set_result([SimpleNamespace(results=[{"held": True}]) for _ in arrivals])

    monkeypatch.setattr(delivery, "_RETRY_SECONDS", 0)
    objects = delivery.Delivery(SimpleNamespace(submit=submit))
    for name in "abcdef":
        objects.add([name])
    assert [arrivals for arrivals, _ in sent] == [["a"], ["b"], ["c"], ["d"]]
    commit(*sent[0])
    sent[1][1].set_exception(UnavailableError("The database is away."))
    commit(*sent[2])
    objects.add([])
    objects.add(["g"])
    assert [arrivals for arrivals, _ in sent[4:]] == [list("bcdefg")]
    commit(*sent[4])
    objects.drain(threading.Event())
    assert objects.stored == {"on_hold": 7}
