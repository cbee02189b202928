from contextlib import nullcontext
from types import SimpleNamespace

from specsort.store import snapshot


def test_one_caller_renews_early_and_nobody_gets_a_stale_value(monkeypatch):
    clock, table = [0.0], {"a": 1}
    monkeypatch.setattr(snapshot, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    values = snapshot.Snapshot(SimpleNamespace(read=nullcontext), lambda _: dict(table))
    assert (values.peek("a"), values.get("a"), values.peek("a")) == (None, 1, 1)
    table["a"], clock[0] = 2, 0.9 * snapshot.FRESH_SECONDS
    assert [values.peek("a") for _ in range(3)] == [None, 1, 1]
    clock[0] = snapshot.FRESH_SECONDS
    assert (values.peek("a"), values.get("a"), values.peek("a")) == (None, 2, 2)
    values.expire()
    assert [values.peek("a") for _ in range(2)] == [None, None]
