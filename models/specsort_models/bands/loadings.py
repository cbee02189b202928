"""Band selection by the peaks of principal component loadings."""

import itertools
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import validate_data

from specsort_models.bands.base import BandSelector
from specsort_models.features.pca import PCA
from specsort_models.fitting.parameters import count
from specsort_models.units import Floats


class LoadingPeaks(BandSelector):
    """Visits the leading components in turn, and takes each one's highest remaining peak of |loading|.

    Chosen bands lie at least a fiftieth of the points apart, so there may be fewer than `n_bands`.
    """

    def __init__(self, n_bands: int = 6, n_components: int = 3) -> None:
        self.n_bands = n_bands
        self.n_components = n_components

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        values = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        wanted, gap = count("n_bands", self.n_bands), max(1, values.shape[1] // 50)
        components = min(count("n_components", self.n_components), len(values) - 1, values.shape[1])
        queues = [_peaks(np.abs(loading)) for loading in PCA(components).fit(values).components_]
        chosen: list[int] = []
        for turn in itertools.cycle(range(len(queues))):
            if len(chosen) == wanted or not any(queue.size for queue in queues):
                break
            if queues[turn].size:
                chosen.append(queues[turn][0])
                queues = [queue[np.abs(queue - chosen[-1]) >= gap] for queue in queues]
        self.bands_ = np.array(chosen)
        return self


def _peaks(heights: Floats) -> NDArray[np.intp]:
    """Local maxima, ends included, highest first."""
    padded = np.pad(heights, 1, constant_values=-1)
    peaks = np.flatnonzero((heights > padded[:-2]) & (heights >= padded[2:]))
    return peaks[np.argsort(-heights[peaks], kind="stable")]
