"""Spectra for the tests of training and serving."""

import csv
from functools import cache

import numpy as np

from specsort_models.recipes import Recipe
from specsort_models.spectra import Spectra
from tests.support import DATA

X = np.linspace(1000, 2500, 151)
CLASSES = np.array(["beef", "lamb", "pork"])


def synthetic(samples=36, replicates=2, seed=0, x=X, contrast=0.12, classes=3):
    """Twelve bands whose heights depend on the class and the sample, with scatter and noise per scan."""
    fixed, random = np.random.default_rng(0), np.random.default_rng([1, seed])
    bands = np.exp(-(((x - np.linspace(1100, 2400, 12)[:, None]) / 70) ** 2))
    truth = np.arange(samples) % classes
    heights = fixed.uniform(0.2, 1, 12) * (1 + contrast * fixed.normal(size=(3, 12)))[truth]
    y = np.repeat(heights * random.normal(1, 0.02, heights.shape) @ bands, replicates, axis=0)
    y = y * random.uniform(0.8, 1.2, (len(y), 1)) + random.normal(0.2, 0.02, (len(y), 1))
    return Spectra(
        x,
        y + random.normal(0, 0.001, y.shape),
        x_unit="nm",
        y_unit="absorbance",
        labels=CLASSES[truth].repeat(replicates),
        samples=np.arange(samples).repeat(replicates),
    )


@cache
def labelled(name):
    with (DATA / "labelled" / f"{name}.csv").open(encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    samples, labels = [row[0] for row in rows], [row[1] for row in rows]
    return Spectra(header[2:], [row[2:] for row in rows], samples=samples, labels=labels)


def recipe(*steps, **settings):
    """Each step is a method's name, or a pair of name and parameters."""
    pairs = [(step, {}) if isinstance(step, str) else step for step in steps]
    return Recipe(steps=[{"method": name, **parameters} for name, parameters in pairs], **settings)


PCA_LDA = ("PCA", {"n_components": 8}), "LDA", "NearestMean"


def probabilities(scores, temperatures):
    """The plain formula, for scores (n, classes): each class's odds against the top one."""
    odds = np.exp((scores - scores.max(axis=1, keepdims=True)) / temperatures[scores.argmax(axis=1)])
    return odds / odds.sum(axis=1, keepdims=True)
