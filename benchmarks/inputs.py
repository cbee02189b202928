"""Made-up spectra, and the table that a user would save them as."""

import numpy as np
import pandas as pd

from specsort_models.recipes import builtin_recipes
from specsort_models.spectra import Spectra

CLASS_RECIPES = [name for name, recipe in builtin_recipes().items() if recipe.serves_classes]

POINTS = 971


def synthetic(count, points=POINTS, classes=4, seed=0):
    """Thirty bands whose heights depend on the class, with scatter and noise."""
    fixed, random = np.random.default_rng(0), np.random.default_rng([1, seed])
    x = np.linspace(590, 4300, points)
    bands = np.exp(-(((x - fixed.uniform(700, 4000, (30, 1))) / fixed.uniform(20, 150, (30, 1))) ** 2))
    labels = np.arange(count) % classes
    heights = fixed.uniform(0.2, 1, 30) * (1 + 0.02 * fixed.normal(size=(classes, 30)))[labels]
    y = (heights * random.normal(1, 0.02, heights.shape)) @ bands
    y *= random.uniform(0.8, 1.2, (count, 1))
    y += random.normal(0, 0.02, (count, 1)) + random.normal(0, 0.002, y.shape)
    return Spectra(x, y, labels=labels)


def table(spectra):
    """A labelled CSV with one spectrum in each row."""
    frame = pd.DataFrame(spectra.y, columns=[f"{x:.4f}" for x in spectra.x])
    frame.insert(0, "class", [f"class {label}" for label in spectra.labels])
    frame.insert(0, "sample", [f"s{row}" for row in range(len(spectra))])
    return frame.to_csv(index=False, float_format="%.6f").encode()
