"""Known mixtures as a second instrument measures them."""

import functools

import numpy as np
from scipy.interpolate import CubicSpline

import specsort
from specsort_drivers.simulators.unit import Unit
from tests.quantities.mixtures import X, mixtures

OTHER = Unit(shift=6, gain=1.15, baseline=0.03, blur=10)


def second(spectra, x=X, unit=OTHER, seed=0, noise=3e-4):
    curves = CubicSpline(spectra.x, spectra.y, axis=1)
    ends = spectra.x[0], spectra.x[-1]
    y = unit.sees(lambda at: curves(at.clip(*ends)), x, ends)
    return spectra.replace(x=x, y=y + np.random.default_rng(seed).normal(0, noise, y.shape))


def bare(spectra):
    return spectra.replace(labels=None, quantities={})


@functools.cache
def parent():
    return specsort.train(mixtures())


@functools.cache
def moved():
    return parent().transfer(bare(second(mixtures()[:10])), original=mixtures())
