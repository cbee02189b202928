"""A lab for tests: an instrument that scans what it is told to, and one that exports to a folder."""

import os
import time
from contextlib import contextmanager

import numpy as np

from specsort.acquisition.instrument import Instrument, InstrumentSettings, State
from specsort.roles import Role
from tests.seeds import next_seed
from tests.serving import AXIS, api_client, fruit, running, two_columns, wait_for


def spectrum(label):
    """A fresh spectrum of a fruit, with so little noise that it passes the gate; or `foreign`, or `flat`."""
    fruits = fruit(per_class=8, seed=next_seed())
    y = fruits.y[fruits.labels == (label if label in fruits.labels else "apple")].mean(axis=0)
    if label == "foreign":
        y = y + 0.2 * np.exp(-(((AXIS - 1480) / 12) ** 2))
    return fruits[:1].replace(
        y=np.ones((1, len(AXIS))) if label == "flat" else y[None], samples=None, labels=None
    )


def export(label):
    return two_columns(AXIS, spectrum(label).y[0])


class Probe(Instrument):
    simulates = ("apple", "pear", "plum", "foreign", "flat")

    def run(self):
        self.service.stopping.wait()

    def state(self):
        return State(status="connected")

    def scan(self, request):
        return self.service.ingest(self.arrival([spectrum(request.simulate)], request))


class Lab:
    def __init__(self, served, folder):
        self.http, self.service, self.url, self.folder = served.http, served.service, served.url, folder

    def get(self, path, **params):
        reply = self.http.get(path, params=params)
        assert reply.is_success, reply.text
        return reply.json()

    def post(self, path, **body):
        reply = self.http.post(path, json=body)
        assert reply.is_success, reply.text
        return reply.json()

    def client(self, role):
        return api_client(self.url, self.service.keys.create(f"{role} {next_seed()}", Role(role), "tests"))

    def scan(self, label, **more):
        return self.post("/instruments/probe/scans", simulate=label, **more)["results"][0]

    def measure(self, *labels, claimed="apple", sample="S-1", **more):
        order = {"sample": sample, "claimed": claimed, "replicates": len(labels), "instrument": "probe"}
        return self.replicates(self.post("/samples", **order | more), labels)

    def check(self, *labels):
        opened = self.post("/instruments/probe/checks", claimed="apple", replicates=len(labels))
        return self.replicates(opened, labels)

    def replicates(self, sample, labels):
        for label in labels:
            sample = self.post(f"/samples/{sample['id']}/scans", simulate=label)
        return sample

    def write(self, name, content, age=0):
        (draft := self.folder.parent / "draft").write_bytes(content)
        if age:
            os.utime(draft, (time.time() - age,) * 2)
        draft.replace(self.folder / name)

    def drop(self, name, content, age=0):
        """Export a file, and wait for its newest result."""
        cursor = self.get("/results", after="latest")["next"]
        self.write(name, content, age)
        return wait_for(lambda: self.get("/results", after=cursor)["results"])[-1]


@contextmanager
def open_lab(tmp_path, model, **settings):
    (folder := tmp_path / "exports").mkdir(exist_ok=True)

    def prepare(service):
        service.models.install("fruit", model.to_bytes(), "tests")
        service.instruments.add(Probe("probe", InstrumentSettings(kind="probe", model="fruit"), service.host))

    watched = {"kind": "folder", "folder": folder, "model": "fruit", "settle_seconds": 0.05}
    with running(tmp_path / "data", prepare, instruments={"ftir": watched}, **settings) as served:
        yield Lab(served, folder)
