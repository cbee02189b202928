"""Against a real mosquitto."""

import pytest

from specsort.outputs import mqtt
from tests.outputs.station import ids, station
from tests.receivers import Mosquitto, Subscriber, firsts
from tests.relay import Relay
from tests.serving import wait_for

PASSWORD = "hush/#hush"
ALLOWED = "topic plant\ntopic plant/bench\ntopic plant/-"


@pytest.fixture(scope="module")
def broker(tmp_path_factory, certificates):
    with Mosquitto(tmp_path_factory.mktemp("broker"), certificates[1], ("box", PASSWORD), ALLOWED) as started:
        yield started


@pytest.fixture
def guarded(broker, certificates):
    login = {"username": "box", "password": PASSWORD, "ca": certificates[0]}
    return {"kind": "mqtt", "url": f"mqtts://127.0.0.1:{broker.guarded_port}", "topic": "plant", **login}


def test_tls_a_password_a_test_and_the_last_will(tmp_path, broker, guarded):
    with Subscriber(broker, "plant/#") as subscriber:
        with station(tmp_path, out=guarded) as service:
            service.measure(250)
            service.settled()
            assert service.outputs.send_test("out", "ann") is None
            wait_for(lambda: len(subscriber.events) == 251)
            assert subscriber.events[:250] == service.feed() and subscriber.events[250]["type"] == "test"
            assert subscriber.statuses[-1] == "online"
        wait_for(lambda: subscriber.statuses[-2:] == ["online", "offline"])
    assert {topic for _, topic, _ in subscriber.messages} == {"plant", "plant/bench", "plant/-"}


# After a failed handshake, paho leaves its socket to the collector.
@pytest.mark.filterwarnings("ignore:unclosed <ssl.SSLSocket:ResourceWarning")
def test_each_mistake_is_named_without_the_password(tmp_path, broker, guarded, receiver):
    mistakes = {
        "Check username and password": {"password": f"{PASSWORD}!"},
        "is not trusted": {"ca": None},
        "not a readable PEM": {"ca": tmp_path / "absent.pem"},
        "scheme and port": {"url": f"mqtt://box:hush@127.0.0.1:{broker.guarded_port}"},
    }
    with station(tmp_path, **{words: guarded | change for words, change in mistakes.items()}) as service:
        for words in mistakes:
            assert "hush" not in service.failing(words, words).model_dump_json()
            assert words in service.outputs.send_test(words, "ann")


def test_an_event_that_the_broker_refuses_is_not_taken_for_delivered(tmp_path, broker, guarded):
    with Subscriber(broker, "plant/+") as subscriber, station(tmp_path, out=guarded) as service:
        before, [refused], after = service.measure(2), service.measure(1, "other"), service.measure(2)
        wait_for(lambda: service.failing("refused a message").next_event.id == refused)
        service.outputs.skip("out", refused, "ann", "not for this line")
        service.settled()
        wait_for(lambda: ids(firsts(subscriber.events)) == before + after)


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_any_instruments_name_is_one_level_of_the_topic(tmp_path, broker, protocol):
    levels = {"Öl 1": "Öl 1", "a+b/#%": "a%2Bb%2F%23%25", "x\n\uffff": "x%0A%EF%BF%BF", None: "-"}
    table = {"kind": "mqtt", "url": broker.url, "protocol": protocol}
    with Subscriber(broker, "specsort/+") as subscriber, station(tmp_path, out=table) as service:
        for name in levels:
            service.measure(1, name)
        wait_for(lambda: len(subscriber.messages) == len(levels))
    assert [topic for _, topic, _ in subscriber.messages] == [f"specsort/{it}" for it in levels.values()]


def test_events_go_out_unacknowledged_and_again_if_they_stay_so(tmp_path, broker, monkeypatch):
    with Subscriber(broker, "deaf/+") as subscriber, Relay(broker.port) as relay:
        table = {"kind": "mqtt", "url": relay.url.replace("http", "mqtt"), "topic": "deaf"}
        with station(tmp_path, out=table) as service:
            made = service.measure()
            service.settled()
            with monkeypatch.context() as patch:
                patch.setattr(mqtt.paho.Client, "_handle_pubackcomp", lambda *_: 0)
                made += [*service.measure(3), *service.measure(2)]
                wait_for(lambda: ids(subscriber.events) == made)
                relay.mode = "cut"
                assert service.failing().backlog == 5
            relay.mode = "open"
            service.settled()
        wait_for(lambda: ids(subscriber.events) == made + made[1:])
