"""MQTT at QoS 1. Events go out at once, and their acknowledgements are read later.

The caller's thread does all the work, and paho never reconnects or resends: the courier does, in order.
"""

import selectors
import socket
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ClassVar, Literal, cast
from urllib.parse import quote, unquote

import orjson
from paho.mqtt import MQTTException
from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from pydantic import Field, SecretStr, field_validator

from specsort.outputs.sender import TEST, Address, OutputSettings, Sender, SendError, trusting, unreachable
from specsort.records import Event
from specsort.settings import FilePath
from specsort.store import feed
from specsort.store.columns import new_id

_ANSWER_SECONDS = 10.0
_KEEP_ALIVE_SECONDS = 20
_MOST_IN_FLIGHT = 100
_ONLINE, _OFFLINE = b'{"status":"online"}', b'{"status":"offline"}'
_CURES = {
    "Unsupported protocol version": ' Set protocol = "3.1.1".',
    "Bad user name or password": " Check username and password.",
    "Not authorized": " Check username and password, and that this user may write to the topic and below it.",
}


def topic_level(instrument: str | None) -> str:
    """One level whatever the name holds. A broker would drop the connection at a control character."""
    if not instrument:
        return "-"
    return "".join(c if c.isprintable() and c not in "%/+#" else quote(c, safe="") for c in instrument)


class MqttSettings(OutputSettings):
    longest_pause: ClassVar[float] = 5.0
    gathering: ClassVar[float] = 0.0

    url: SecretStr
    topic: str = Field(default="specsort", max_length=1000)
    username: str | None = None
    password: SecretStr | None = None
    ca: FilePath | None = None
    client_id: str | None = Field(default=None, min_length=1, max_length=200)
    protocol: Literal["5", "3.1.1"] = "5"

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: SecretStr) -> SecretStr:
        parts = Address.of(url, ("mqtts", "mqtt")).parts
        if parts.path.strip("/") or parts.query or parts.fragment:
            raise ValueError("it takes only an address; set topic and password apart")
        return url

    @field_validator("topic")
    @classmethod
    def _check_topic(cls, topic: str) -> str:
        topic = topic.rstrip("/")
        if not topic or not topic.isprintable() or topic[0] == "$" or set(topic) & set("+#"):
            raise ValueError("it must be like plant/line1, without + or #, and not begin with $")
        return topic

    @property
    def target(self) -> str:
        return f"{Address.of(self.url)}/{self.topic}"

    @property
    def plain_host(self) -> str | None:
        address = Address.of(self.url)
        return address.host if address.parts.scheme == "mqtt" else None

    def open(self, identity: str | None) -> Sender:
        return MqttSender(self, identity)


class MqttSender(Sender):
    def __init__(self, settings: MqttSettings, identity: str | None) -> None:
        self._settings, self._address = settings, Address.of(settings.url)
        self._is_trial = identity is None
        # Each message's id and when it was sent, oldest first.
        self._in_flight, self._acknowledged = deque[tuple[int, float]](), set[int]()
        self._room, self._refusal = 0, ""
        self._client, self._selector = self._new_client(identity), selectors.DefaultSelector()
        try:
            self._connect()
        except BaseException:
            self.close()
            raise

    def send(self, event: Event) -> None:
        if len(self._in_flight) >= self._room:
            self.unconfirmed(self._room - 1)
        instrument = None if event["type"] == TEST else feed.instrument_of(event)
        self._publish(f"{self._settings.topic}/{topic_level(instrument)}", orjson.dumps(event))

    def unconfirmed(self, most: int | None = None) -> int:
        self._exchange(lambda: most is None or len(self._in_flight) <= most)
        return len(self._in_flight)

    def close(self) -> None:
        """Without a goodbye, the broker publishes the last will."""
        if self._is_trial:
            self._client.disconnect()
        self._selector.close()
        if connection := self._client.socket():
            connection.close()

    def _new_client(self, identity: str | None) -> paho.Client:
        settings, parts = self._settings, self._address.parts
        # With the same id each time, a broker ends the old connection, will and all, before the new begins.
        name = settings.client_id or f"specsort{(identity or new_id())[-15:]}"
        client = paho.Client(
            CallbackAPIVersion.VERSION2,
            f"{name}-test" if settings.client_id and self._is_trial else name,
            protocol=paho.MQTTv5 if settings.protocol == "5" else paho.MQTTv311,
            reconnect_on_failure=False,
        )
        client.max_inflight_messages = 0
        client.on_connect, client.on_publish = self._on_connect, self._on_publish
        password = (
            settings.password.get_secret_value() if settings.password else unquote(parts.password or "")
        )
        if (username := settings.username or unquote(parts.username or "")) or password:
            client.username_pw_set(username, password or None)
        if not settings.plain_host:
            client.tls_set_context(trusting(settings.ca))
        if not self._is_trial:
            client.will_set(settings.topic, _OFFLINE, qos=1, retain=True)
        return client

    def _connect(self) -> None:
        port = self._address.port or (1883 if self._settings.plain_host else 8883)
        try:
            self._client.connect(self._address.host, port, _KEEP_ALIVE_SECONDS)
            if connection := cast(socket.socket | None, self._client.socket()):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                self._selector.register(connection, selectors.EVENT_READ)
        except OSError as error:
            raise unreachable(str(self._address), error) from None
        self._exchange(lambda: self._room > 0)
        if not self._is_trial:
            self._publish(self._settings.topic, _ONLINE, retain=True)
            self.unconfirmed(0)

    def _publish(self, topic: str, payload: bytes, *, retain: bool = False) -> None:
        self._in_flight.append((self._client.publish(topic, payload, 1, retain).mid, time.monotonic()))

    def _exchange(self, done: Callable[[], bool]) -> None:
        """Write and read what is waiting, until `done`."""
        client, began = self._client, time.monotonic()
        while True:
            broken = True
            with suppress(MQTTException):  # what answers is no broker
                broken = bool(client.loop_read() or client.loop_write() or client.loop_misc())
            while self._in_flight and self._in_flight[0][0] in self._acknowledged:
                self._acknowledged.remove(self._in_flight.popleft()[0])
            if self._refusal:
                raise SendError(f"{self._address} refused {self._refusal}")
            if broken:
                cure = "" if self._room else " Check the scheme and port of url."
                raise SendError(f"{self._address} ended the connection.{cure}")
            if time.monotonic() - (self._in_flight[0][1] if self._in_flight else began) > _ANSWER_SECONDS:
                raise SendError(f"{self._address} did not answer in time.")
            if done():
                return
            # Briefly, since TLS may hold bytes that the socket no longer shows.
            self._selector.select(0.01)

    def _on_connect(self, _: Any, __: Any, ___: Any, reason: ReasonCode, told: Properties | None) -> None:
        if reason.is_failure:
            self._refuse("the connection", reason)
        else:
            self._room = min(getattr(told, "ReceiveMaximum", _MOST_IN_FLIGHT), _MOST_IN_FLIGHT)

    def _on_publish(self, _: Any, __: Any, message: int, reason: ReasonCode, ___: Any) -> None:
        if reason.is_failure:
            self._refuse("a message", reason)
        else:
            self._acknowledged.add(message)

    def _refuse(self, what: str, reason: ReasonCode) -> None:
        self._refusal = f"{what}: {reason}.{_CURES.get(str(reason), '')}"
