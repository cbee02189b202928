"""Oversized bodies, and an edge box's damaged batches."""

import copy
import gc
import socket

import numpy as np
import pytest
from msgspec.msgpack import decode, encode

from specsort.api.gateway import MAX_BODY_BYTES
from specsort.edge import batches
from specsort.edge.forwarder import read_batch
from specsort.edge.messages import PROTOCOL
from specsort.store.streams import STREAMS
from tests.edge.pair import BOX_KEY, classify, port_of
from tests.formats import examples
from tests.lab.bench import open_lab
from tests.robustness.effort import EFFORT
from tests.robustness.mutation import mutants
from tests.serving import KEY, all_results, api_client, running

ROUTES = [
    ("POST", "/models/fruit/classify", "application/json"),
    ("POST", "/models/fruit/classify", "multipart/form-data; boundary=b"),
    ("POST", "/samples", "application/json"),
    ("PUT", "/models/other", "application/octet-stream"),
]
OPENING = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n'
VALUES = [
    None,
    "",
    "a\0b",
    "f" * 32,
    "x" * 9000,
    -1,
    2**40,
    2**64 - 1,
    1.5,
    float("nan"),
    True,
    b"",
    b"\xff" * 8,
    [],
    {},
]


@pytest.fixture(scope="module")
def lab(tmp_path_factory, fruit_model):
    with open_lab(tmp_path_factory.mktemp("lab"), fruit_model) as opened:
        yield opened


@pytest.mark.parametrize(("method", "path", "kind"), ROUTES)
@pytest.mark.parametrize("is_stated", [True, False])
def test_an_oversized_body_is_refused_before_it_ends(lab, method, path, kind, is_stated):
    length = f"Content-Length: {10**13}" if is_stated else "Transfer-Encoding: chunked"
    head = [f"{method} /api/v1{path} HTTP/1.1", "Host: localhost", f"Authorization: Bearer {KEY}", length]
    with socket.create_connection(("127.0.0.1", port_of(lab)), timeout=120) as connection:
        connection.sendall("\r\n".join([*head, f"Content-Type: {kind}", "", ""]).encode())
        for chunk in [] if is_stated else [OPENING, *[b"1" * 2**20] * (MAX_BODY_BYTES >> 20)]:
            connection.sendall(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        assert connection.recv(12) == b"HTTP/1.1 413"


# Starlette leaves a part without an end to the garbage collector.
@pytest.mark.filterwarnings("ignore:Unclosed file:ResourceWarning")
def test_a_mutated_form_is_answered(lab):
    form = OPENING + examples.ONE_SPECTRUM["pair"] + b"\r\n--b--\r\n"
    for body in mutants(form, 60):
        reply = lab.http.post(ROUTES[1][1], content=body, headers={"Content-Type": ROUTES[1][2]})
        assert reply.status_code < 500, body
    gc.collect()


@pytest.mark.parametrize("option", ["encoding", "pattern", "points", "x_unit", "label_from", "sample"])
def test_any_reading_option_is_answered(lab, option):
    for text in ("a\0b", "9" * 5000, "-1", "hex", "idna", "punycode", "unicode_escape", "utf-7", "{label}*("):
        file = {
            "file": ("a\\\0.csv", examples.FOUR_SPECTRA["rows"].replace("牛肉".encode(), rb"\ud800+2AA-"))
        }
        assert lab.http.post(ROUTES[1][1], files=file, data={option: text}).status_code < 500, text


def places(value):
    """Each container with one of its keys, at any depth."""
    for key in value if isinstance(value, dict) else range(min(len(value), 2)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def with_fresh_ids(batch, random):
    """A hub skips the records that it has, unchecked."""
    body = encode(batch)
    for row in (row for part in ("rows", "spectra", "arrivals") for row in batch[part]):
        body = body.replace(row["id"].encode(), random.bytes(16).hex().encode())
    return decode(body)


@pytest.fixture
def seeds(tmp_path_factory, fruit_model):
    """A sound batch of each stream."""
    with open_lab(tmp_path_factory.mktemp("box"), fruit_model) as lab:
        sample = lab.measure("apple", "apple")
        lab.post(f"/samples/{sample['id']}/override", verdict="inconclusive", reason="why")
        lab.post("/datasets/d/labels", spectrum_ids=[classify(lab)[0]["spectrum_id"]], label="apple")
        lab.check("apple")
        with lab.service.database.read() as connection:
            return [decode(encode(read_batch(connection, s, 0, 1000))) for s in STREAMS]


def test_a_damaged_batch_is_refused_or_leaves_the_hub_readable(seeds, tmp_path, database_url, fruit_model):
    random = np.random.default_rng(0)
    with (
        running(tmp_path, database_url=database_url, box_keys={"bench": BOX_KEY}) as hub,
        api_client(hub.url, BOX_KEY) as box,
    ):
        hub.service.models.add("fruit", fruit_model.to_bytes(), "tests")

        def send(body):
            reply = box.post(
                "/hub/batches", params={"protocol": PROTOCOL, "crc32": batches.checksum(body)}, content=body
            )
            assert reply.status_code < 500, reply.text
            return reply

        for seed in seeds:
            assert send(encode(seed)).json() == {"status": "stored"}
        for seed in seeds:
            for body in mutants(encode(seed), 3):
                send(body)
            for _ in range(15 * EFFORT):
                found = list(places(batch := with_fresh_ids(seed, random)))
                container, key = found[random.integers(len(found))]
                container[key] = copy.copy(VALUES[random.integers(len(VALUES))])
                send(encode(batch))
        pages = [
            "/samples",
            "/history",
            "/audit",
            "/checks",
            "/datasets",
            "/boxes",
            "/exports/results.csv",
            "/exports/spectra.csv",
        ]
        for each in hub.http.get("/samples", params={"limit": 5 * EFFORT}).json().get("samples", []):
            pages += [f"/samples/{each['id']}", f"/samples/{each['id']}/report"]
        for each in all_results(hub.http)[::20]:
            pages += [
                f"/results/{each['id']}/explanation",
                f"/spectra/{each['spectrum_id']}",
                f"/spectra/{each['spectrum_id']}/original",
            ]
        closing = {"Connection": "close"}
        assert [page for page in pages if hub.http.get(page, headers=closing).status_code >= 500] == []
