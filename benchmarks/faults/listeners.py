"""A webhook's receiver and a broker for the fault run, and the check of what they got against the feeds."""

from contextlib import ExitStack, contextmanager

from benchmarks.faults.nodes import PATIENCE
from tests.receivers import Mosquitto, Receiver, Subscriber, firsts
from tests.relay import Relay
from tests.serving import wait_for


class Listeners:
    """Each node gets both kinds of output, and is restarted to take them on and to put them away."""

    def __init__(self, folder, nodes):
        self._nodes, self._receivers, self._subscribers, self._starts = nodes, {}, {}, {}
        with ExitStack() as parts:
            self._broker = parts.enter_context(Mosquitto(folder / "broker"))
            self._relay = parts.enter_context(Relay(self._broker.port))
            for name, node in nodes.items():
                self._receivers[name] = parts.enter_context(Receiver())
                self._subscribers[name] = parts.enter_context(Subscriber(self._broker, f"{name}/+"))
                mqtt = {"kind": "mqtt", "url": self._relay.url.replace("http", "mqtt"), "topic": name}
                node.restart(outputs={"webhook": self._receivers[name].table, "mqtt": mqtt})
                parts.callback(node.restart, outputs={})
            for name, node in nodes.items():
                self._starts[name] = node.get("/feed", after="latest")["next"]
            self._parts = parts.pop_all()

    @contextmanager
    def down(self):
        servers = [self._broker, *self._receivers.values()]
        for server in servers:
            server.stop()
        try:
            self._wait_until_all_fail()
            yield
        finally:
            for server in servers:
                server.start()

    @contextmanager
    def cut_off(self):
        """Whatever is on its way to or from the broker is lost, and webhooks get no answer."""
        self._relay.mode = "cut"
        for receiver in self._receivers.values():
            receiver.answer = lambda _: None
        self._wait_until_all_fail()
        yield
        self._relay.mode = "open"
        for receiver in self._receivers.values():
            receiver.answer = lambda _: 204

    def check(self):
        """Require each node's whole feed at both, in order and unchanged, once repeats are dropped."""
        figures = dict.fromkeys(["events", "events lost", "events reordered", "repeats"], 0)
        for name, node in self._nodes.items():
            feed = self._feed(node, self._starts[name])
            assert {event["type"] for event in feed} >= {"result", "sample.verdict"}
            wait_for(lambda: not any(each["backlog"] for each in _outputs(node)), PATIENCE)  # noqa: B023
            for listener in (self._receivers[name], self._subscribers[name]):
                wait_for(lambda: any(event["id"] == feed[-1]["id"] for event in listener.events))  # noqa: B023
                got, by_id = list(listener.events), {event["id"]: event for event in feed}
                assert all(event == by_id[event["id"]] for event in got), "an event was changed"
                kept = firsts(got)
                arrived = {event["id"] for event in kept}
                in_order = (event for event in feed if event["id"] in arrived)
                figures["events"] += len(feed)
                figures["events lost"] += len(feed) - len(kept)
                figures["events reordered"] += sum(a != b for a, b in zip(kept, in_order, strict=True))
                figures["repeats"] += len(got) - len(kept)
        assert not figures["events lost"] and not figures["events reordered"], figures
        return figures

    def _wait_until_all_fail(self):
        for node in self._nodes.values():
            wait_for(lambda: all(each["status"] == "failing" for each in _outputs(node)), PATIENCE)  # noqa: B023

    def _feed(self, node, cursor):
        events = []
        while (page := node.get("/feed", after=cursor, limit=1000))["events"]:
            events, cursor = events + page["events"], page["next"]
        return events

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._parts.close()


def _outputs(node):
    return node.get("/outputs")["outputs"]
