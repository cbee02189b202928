"""A client whose link is cut in the middle of a request."""

import socket
import time

import pytest

from specsort.api import crowding, gateway
from tests.edge.pair import classify, port_of
from tests.serving import KEY, running

STALL = 1.5


@pytest.fixture
def served(tmp_path, fruit_model, monkeypatch):
    monkeypatch.setattr(crowding, "STALL_SECONDS", STALL)
    with running(tmp_path) as service:
        service.service.models.add("fruit", fruit_model.to_bytes(), "tests")
        service.http.headers["Connection"] = "close"
        yield service


def head(request, length, key=KEY):
    lines = [
        f"{request} HTTP/1.1",
        "Host: localhost",
        f"Authorization: Bearer {key}",
        f"Content-Length: {length}",
    ]
    return "\r\n".join([*lines, "", ""]).encode()


def connect(served, sent):
    connection = socket.create_connection(("127.0.0.1", port_of(served)), timeout=20)
    connection.sendall(sent)
    return connection


def until_closed(connection):
    with connection, connection.makefile("rb") as reply:
        return reply.read()


@pytest.mark.parametrize(
    "route", ["POST /api/v1/models/fruit/classify", "PUT /api/v1/models/fruit", "POST /api/v1/samples"]
)
def test_stalled_uploads_give_their_room_back(served, monkeypatch, route):
    monkeypatch.setattr(gateway, "MAX_BYTES_IN_FLIGHT", 2_400_000)
    stalled = [connect(served, head(route, 10**6) + bytes(100_000)) for _ in range(24)]
    assert {until_closed(connection)[:12] for connection in stalled} == {b"HTTP/1.1 408"}
    body = b'{"y": %b}' % str([0.5] * 120).encode() + b" " * 10**6
    assert served.http.post("/models/fruit/classify", content=body).is_success


def test_a_slow_upload_is_not_cut(served):
    classify(served)
    body = b'{"y": %b}' % str([0.5] * 120).encode()
    connection = connect(served, head("POST /api/v1/models/fruit/classify", len(body) + 40) + body)
    for _ in range(40):
        time.sleep(0.1)
        connection.sendall(b" ")
    with connection:
        assert connection.recv(12) == b"HTTP/1.1 200"


@pytest.mark.parametrize("sent", [b"", b"POST /api/v1/sam"])
def test_a_connection_that_never_finishes_its_head_is_closed(served, sent):
    assert until_closed(connect(served, sent)) == b""


def test_a_refused_upload_that_stalls_is_closed(served):
    connection = connect(served, head("PUT /api/v1/models/fruit", 1000, "no key"))
    assert connection.recv(12) == b"HTTP/1.1 401"
    connection.sendall(b"more")
    assert b"unknown" in until_closed(connection)


def test_an_event_stream_outlasts_the_limit(served):
    with served.http.stream("GET", "/events") as events:
        time.sleep(2.5 * STALL)
        [result] = classify(served)
        assert result["id"] in next(line for line in events.iter_lines() if line.startswith("data"))
