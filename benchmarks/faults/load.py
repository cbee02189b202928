"""Clients that write through every fault, and the check of what they were told against the hub's database."""

import hashlib
import itertools
import json
import threading
import time
from collections import Counter
from contextlib import closing

import httpx
import numpy as np
import sqlalchemy as sa

from benchmarks.faults.nodes import PATIENCE
from specsort.store import originals
from specsort.store.database import Database
from specsort.store.results import results
from specsort.store.spectra import spectra
from tests.serving import AXIS, api_client, fruit, two_columns, wait_for


class Load:
    """Each client sends JSON and files, and repeats a request under one Idempotency-Key until it succeeds."""

    def __init__(self, sample, nodes, clients, pause=0.0):
        self.sample, self._pause, self._stop = sample, pause, threading.Event()
        self._give_up = False
        # A result's id with the digests of its values and its original; the status of each attempt.
        self.acknowledged, self._statuses = [], []
        self._threads = [
            threading.Thread(target=self._write, args=[nodes[seed % len(nodes)].url, seed], daemon=True)
            for seed in range(clients)
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, failure, *_):
        self._stop.set()
        self._give_up = bool(failure)
        for thread in self._threads:
            thread.join(PATIENCE)

    @property
    def statuses(self):
        """How often each status came. None stands for no reply."""
        return Counter(list(self._statuses))

    def wait_for_more(self, status=200, count=10):
        goal = self.statuses[status] + count
        wait_for(lambda: self.statuses[status] >= goal, PATIENCE)

    def check(self, database_url):
        """Require every acknowledged spectrum once, byte for byte, and no other. Returns the figures."""
        query = sa.select(results.c.id, spectra.c.y, spectra.c.arrival_id).outerjoin_from(spectra, results)
        with closing(Database(database_url)) as database, database.read() as connection:
            rows = connection.execute(query.where(spectra.c.sample == self.sample)).all()
            files = originals.read(connection, {row.arrival_id for row in rows})
        stored = [(row.id, _digest(row.y), _digest(files.get(row.arrival_id, b""))) for row in rows]
        promised, found = dict.fromkeys(self.acknowledged), {row[0] for row in stored}
        faults = {
            "lost": sum(id_ not in found for id_, *_ in promised),
            "doubled": len(stored) - len(found & {id_ for id_, *_ in promised}),
            "changed": sum(row[0] in found for row in promised.keys() - set(stored)),
        }
        assert promised and not any(faults.values()), faults
        assert self.statuses.keys() <= {200, 503, None}, self.statuses
        return {"acknowledged spectra": len(promised), **faults}

    def _write(self, url, seed):
        rng, known = np.random.default_rng(seed), fruit().y
        with api_client(url) as http:
            for number in itertools.count():
                if self._stop.wait(rng.uniform(0, 2 * self._pause)):
                    return
                y = rng.choice(known, 5 if number % 4 == 1 else 1)
                y += rng.normal(0, 1e-3, y.shape)
                if number % 4 == 2:
                    original = two_columns(AXIS, y[0])
                    sent = {"files": {"file": ("scan.csv", original)}, "data": {"sample": self.sample}}
                else:
                    original = json.dumps({"y": y.tolist(), "sample": self.sample}).encode()
                    sent = {"content": original}
                headers = {"Idempotency-Key": f"{self.sample} {seed} {number}"}
                for result, values in zip(self._insist(http, headers=headers, **sent), y, strict=False):
                    self.acknowledged.append((result["id"], _digest(values.tobytes()), _digest(original)))

    def _insist(self, http, **sent):
        while not self._give_up:
            try:
                reply = http.post("/models/fruit/classify", **sent)
            except httpx.TransportError:
                reply = None
            self._statuses.append(reply and reply.status_code)
            if reply and reply.is_success:
                return reply.json()["results"]
            time.sleep(0.1)
        return []


def _digest(content):
    return hashlib.sha256(content).digest()
