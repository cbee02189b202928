"""Spectra that no straight boundary separates."""

import numpy as np

from tests.runtime.samples import X, synthetic


def crossed(samples, seed=0, x=X):
    """Two classes of two varieties each, placed so that both classes have the same mean."""
    spectra, random = synthetic(samples, 1, seed, x, contrast=0), np.random.default_rng([2, seed])
    signs = random.choice([-1, 1], (samples, 2))
    bands = np.exp(-(((x - np.array([[1400], [2000]])) / 60) ** 2))
    labels = np.where(signs[:, 0] == signs[:, 1], "even", "odd")
    return spectra.replace(y=spectra.y + 0.08 * signs @ bands, labels=labels)
