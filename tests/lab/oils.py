"""A lab whose model measures fat, with or without classes."""

import functools
from contextlib import contextmanager

import numpy as np

import specsort
from specsort.acquisition.instrument import InstrumentSettings
from tests.lab.bench import Lab, Probe
from tests.seeds import next_seed
from tests.serving import AXIS, running


def oils(fat, kinds, noise, seed=None):
    def band(centre):
        return np.exp(-(((AXIS - centre) / 40) ** 2))

    y = 0.5 + 0.3 * np.sin(AXIS / 90) + 0.02 * np.outer(fat, band(1300))
    y += 0.1 * np.outer(np.equal(kinds, "olive"), band(1100))
    y += np.random.default_rng(seed or next_seed()).normal(0, noise, y.shape)
    return specsort.Spectra(AXIS, y, x_unit="cm-1", y_unit="absorbance")


@functools.cache
def model(with_classes):
    """The reference values are off by 0.1, so an interval is about 0.2 to each side."""
    fat, kinds = np.linspace(1, 9, 60), ["olive", "rape"] * 30
    spectra = oils(fat, kinds, 0.001, seed=49).replace(
        quantities={"fat": fat + np.random.default_rng(0).normal(0, 0.1, 60)},
        quantity_units={"fat": "%"},
        samples=[f"oil-{index}" for index in range(60)],
    )
    if with_classes:
        return specsort.train(spectra.replace(labels=kinds), recipe="pca-lda")
    return specsort.train(spectra, recipe="pls")


class OilProbe(Probe):
    simulates = ("olive 3", "olive 5", "olive 5.5", "olive 7", "rape 5", "olive 14", "olive 90")

    def scan(self, request):
        kind, fat = (request.simulate or "olive 5").split()
        return self.service.ingest(self.arrival([oils([float(fat)], [kind], 0.0005)], request))


@contextmanager
def oil_lab(folder, with_classes=False, **settings):
    def prepare(service):
        service.models.install("oil", model(with_classes).to_bytes(), "tests")
        probe = OilProbe("probe", InstrumentSettings(kind="probe", model="oil"), service.host)
        service.instruments.add(probe)

    with running(folder, prepare, **settings) as served:
        yield Lab(served, None)


def measure(lab, *scans, claimed=None, **limits):
    return lab.measure(*scans, claimed=claimed, limits={"fat": limits})


def check(lab, *scans, **known):
    opened = lab.post("/instruments/probe/checks", known={"fat": known}, replicates=len(scans))
    return lab.replicates(opened, scans)
