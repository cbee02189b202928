"""Flood a service with more than it can hold, and watch its memory."""

import asyncio
import json
import re
import resource
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

from benchmarks.faults.nodes import AFRESH, Node
from tests.serving import KEY, fruit

# Spectra in a request, and clients at once.
FLOODS = [(1, 2000), (1, 8000), (40, 2000), (40, 8000), (20_000, 16), (20_000, 64)]


def run(folder, model, floods=FLOODS):
    """Each flood meets a database that is held up for a moment, so that requests pile up."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with Node(folder / "flooded", AFRESH) as node:
        node.cursor()
        node.http.put("/models/fruit", content=model.to_bytes()).raise_for_status()
        for spectra, clients in floods:
            body = json.dumps({"y": [fruit().y[0].tolist()] * spectra}).encode()
            Path(f"/proc/{node.process.pid}/clear_refs").write_text("5")  # forget the last peak
            before, idle = node.cursor(), _mebibytes(node, "VmRSS")
            statuses = asyncio.run(_flood(node, body, clients))
            assert statuses.keys() == {200, 503}, statuses
            assert node.cursor() - before == statuses[200] * spectra
            yield {
                "clients": clients,
                "kB each": round(len(body) / 1000),
                "stored": statuses[200],
                "replies of 503": statuses[503],
                "MiB before": idle,
                "MiB at the peak": _mebibytes(node, "VmHWM"),
            }


async def _flood(node, body, clients):
    head = (
        f"POST /api/v1/models/fruit/classify HTTP/1.1\r\nHost: localhost\r\n"
        f"Authorization: Bearer {KEY}\r\nContent-Length: {len(body)}\r\n\r\n"
    ).encode()
    refused = asyncio.Event()

    async def ask(reader, writer):
        with closing(writer):
            writer.write(head)
            for start in range(0, len(body), 2**18):
                writer.write(body[start : start + 2**18])
                await writer.drain()
            if (status := int((await reader.readline()).split()[1])) != 200:
                refused.set()
            return status

    connections = [await asyncio.open_connection("127.0.0.1", node.port) for _ in range(clients)]
    with closing(sqlite3.connect(node.folder / "specsort.db")) as obstacle:
        obstacle.execute("BEGIN IMMEDIATE")
        replies = asyncio.gather(*(ask(*connection) for connection in connections))
        await asyncio.wait(
            [replies, asyncio.create_task(refused.wait())], return_when=asyncio.FIRST_COMPLETED
        )
        await asyncio.sleep(1)
    return Counter(await replies)


def _mebibytes(node, field):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{node.process.pid}/status").read_text())[1]) >> 10
