"""A service with one instrument, whose spectra can be given a ripple that training never saw."""

import itertools
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from unittest import mock

import numpy as np

import specsort
from specsort.ingest import Arrival
from specsort.store.columns import timestamp
from tests.serving import AXIS, fruit, running


def rippled(count, seed, ripple):
    spectra = fruit(count // 3 + 1, seed)[np.random.default_rng(seed).permutation(count)]
    return spectra.replace(y=spectra.y + ripple * np.sin(AXIS / 7))


class Bench:
    def __init__(self, api, name="ftir"):
        self.api, self.name, self._seeds = api, name, itertools.count(1)

    def measure(self, count, ripple=0.0, at=None, every=timedelta(0), together=1, **fields):
        """Results of that many samples, which arrive from `at` on, so many together."""
        spectra, at = rippled(count, next(self._seeds), ripple), at or datetime.now(UTC)
        parts = (spectra[start : start + together] for start in range(0, count, together))
        arrivals = [Arrival([part], "fruit", self.name, **fields) for part in parts]
        times = (timestamp(at + number * every) for number in itertools.count())
        with mock.patch("specsort.ingest.ingest.timestamp", times.__next__):
            receipts = self.api.service.ingest.submit(arrivals).result()
        return [result for receipt in receipts for result in receipt.results]

    def train(self, ripple):
        model = specsort.train(rippled(60, next(self._seeds), ripple), "pca-lda")
        return self.api.service.models.add("fruit", model.to_bytes(), "tests")

    def activate(self, version):
        self.api.service.activate("fruit", version, "tests", None)

    def chart(self, **query):
        reply = self.api.http.get("/drift/chart", params={"instrument": self.name, **query})
        return reply.raise_for_status().json()

    def status(self):
        [listed] = self.api.http.get("/drift").raise_for_status().json()["instruments"]
        assert listed["instrument"] == self.name
        return listed["status"]


@contextmanager
def benched(folder, model, **settings):
    (folder / "exports").mkdir(parents=True)
    instruments = {"ftir": {"kind": "folder", "folder": str(folder / "exports"), "model": "fruit"}}

    def prepare(service):
        service.models.add("fruit", model.to_bytes(), "tests")

    with running(folder / "data", prepare, instruments=instruments, **settings) as api:
        yield Bench(api)
