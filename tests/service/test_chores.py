import queue
import threading

from structlog.testing import capture_logs

from specsort.chores import Chore
from specsort.errors import UnavailableError


def test_a_chore_outlives_its_failures_and_tells_of_an_outage_once():
    failures = [UnavailableError("away"), UnavailableError("away"), KeyError(), None]
    turns = queue.SimpleQueue()

    def turn():
        turns.put(failure := failures.pop(0))
        if failure:
            chore.wake()
            raise failure

    chore = Chore("test", turn, 3600, threading.Event())
    with capture_logs() as logs:
        chore.start()
        while turns.get(timeout=10):
            pass
        chore.close()
    assert [each["log_level"] for each in logs if each.get("chore") == "test"] == ["warning", "error"]
