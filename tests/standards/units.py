"""Two units of one instrument, in a service. The second sees every fruit in a way of its own."""

from contextlib import contextmanager

import numpy as np

from specsort.acquisition.instrument import Instrument, InstrumentSettings, State
from specsort.datasets import Source, add_spectra
from tests.lab.bench import Lab
from tests.seeds import next_seed
from tests.serving import AXIS, CENTRES, fruit, running, two_columns, wait_for

SHELF = fruit()


def on_second(spectra):
    """With a sloping gain, a band of stray light and noise of its own."""
    noise = np.random.default_rng(next_seed()).normal(0, 0.0005, spectra.y.shape)
    stray = 0.08 * np.exp(-(((AXIS - 1230) / 60) ** 2))
    return spectra.replace(y=spectra.y * np.linspace(1.0, 1.04, len(AXIS)) + stray + noise)


def in_beam(label, sample=None):
    """The sample of that id from the shelf, or else a fresh and typical fruit."""
    if sample in SHELF.samples:
        return SHELF[SHELF.samples == sample].replace(samples=None, labels=None)
    fresh = fruit(per_class=8, seed=next_seed())
    return fresh[0].replace(y=fresh.y[fresh.labels == label].mean(axis=0), samples=None, labels=None)


def export(label=None, sample=None):
    return two_columns(AXIS, on_second(in_beam(label, sample)).y[0])


def table(spectra):
    rows = zip(spectra.samples, spectra.labels, spectra.y.tolist(), strict=True)
    lines = [["sample", "class", *AXIS.tolist()], *([name, label, *y] for name, label, y in rows)]
    return "".join(",".join(map(str, line)) + "\n" for line in lines).encode()


class Unit(Instrument):
    simulates = tuple(CENTRES)

    def run(self):
        self.service.stopping.wait()

    def state(self):
        return State(status="connected")

    def scan(self, request):
        seen = in_beam(request.simulate, request.sample)
        return self.service.ingest(self.arrival([seen if self.name == "first" else on_second(seen)], request))


class Units(Lab):
    def scan(self, label, on="second", **more):
        return self.post(f"/instruments/{on}/scans", simulate=label, **more)["results"][0]

    def deliver(self, file, name):
        """Move a file into the folder with the time that it has, and wait for its result."""
        cursor = self.get("/results", after="latest")["next"]
        file.replace(self.folder / name)
        wait_for(lambda: self.get("/results", after=cursor)["results"])

    def standing(self, on="second"):
        return self.get(f"/instruments/{on}/standardisation")

    def draft(self, on="second", count=6, **wanted):
        """The route of a new draft, and its suggested standards' ids."""
        route = f"/standardisations/{self.post(f'/instruments/{on}/standardisations', **wanted)['id']}"
        listed = self.post(f"{route}/suggest", count=count) if count else self.get(route)
        return route, [standard["sample"] for standard in listed["standards"]]

    def standardise(self, **wanted):
        route, names = self.draft(**wanted)
        for name in names:
            self.post(f"{route}/scans", sample=name)
        self.post(f"{route}/accept", reason="New lamp")
        return route

    def counts(self, route):
        return {
            each["sample"]: len(each["results"]) for each in self.get(route)["standards"] if each["results"]
        }


@contextmanager
def open_units(folder, model, dataset=True, watched="ftir", **settings):
    """`first` and `second` scan; `ftir` is the second unit too, and exports."""
    (exports := folder / "exports").mkdir(parents=True, exist_ok=True)

    def prepare(service):
        if model:
            service.models.install("fruit", model.to_bytes(), "tests")
        if dataset:
            add_spectra(service.database, "fruit", [Source([SHELF])], "tests")
        for name in ("first", "second"):
            service.instruments.add(Unit(name, InstrumentSettings(kind="unit", model="fruit"), service.host))

    table = {"kind": "folder", "folder": exports, "model": "fruit", "settle_seconds": 0.05}
    with running(folder / "data", prepare, instruments={watched: table}, **settings) as served:
        yield Units(served, exports)
