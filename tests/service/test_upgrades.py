"""Java's HTTP client and `curl --http2` offer HTTP/2 with a request."""

import http.client
import json
import socket

import pytest

from tests.edge.pair import port_of
from tests.serving import KEY, all_results, fruit, running

NEW = fruit(per_class=1, seed=1)


@pytest.fixture(scope="module")
def served(tmp_path_factory, fruit_model):
    with running(tmp_path_factory.mktemp("data")) as api:
        api.service.models.add("fruit", fruit_model.to_bytes(), "tests")
        yield api


def request(row, *more):
    body = json.dumps({"y": NEW.y[row].tolist()})
    lines = [
        "POST /api/v1/models/fruit/classify HTTP/1.1",
        "Host: localhost",
        f"Authorization: Bearer {KEY}",
        "Upgrade: h2c",
        "Connection: Upgrade, HTTP2-Settings",
        "HTTP2-Settings: AAMAAABkAAQCAAAAAAIAAAAA",
        f"Content-Length: {len(body)}",
    ]
    return "\r\n".join([*lines, *more, "", ""]).encode(), body.encode()


def reply_on(connection):
    with http.client.HTTPResponse(connection) as reply:
        reply.begin()
        return json.loads(reply.read())


def test_a_request_that_offers_another_protocol_keeps_its_body(served):
    with socket.create_connection(("127.0.0.1", port_of(served)), timeout=60) as connection:
        connection.sendall(b"".join(request(0)))
        results = reply_on(connection)["results"]

        head, body = request(1, "Expect: 100-continue")
        connection.sendall(head)
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(body)
        results += reply_on(connection)["results"]

        connection.sendall(b"".join(request(2, "Connection: close")))
        results += reply_on(connection)["results"]
    assert [result["nearest"] for result in results] == list(NEW.labels)
    assert all_results(served.http) == results


@pytest.mark.parametrize("more", [b"", b"Connection: Upgrade\r\nUpgrade: h2c\r\n"])
def test_it_is_no_proxy(served, more):
    with socket.create_connection(("127.0.0.1", port_of(served)), timeout=60) as connection:
        connection.sendall(b"CONNECT /health HTTP/1.1\r\nHost: localhost\r\n%b\r\n" % more)
        assert connection.recv(100).startswith(b"HTTP/1.1 400")
