"""Replicates and parts of a set, for estimators that leave one sample out at a time."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from specsort_models.errors import DataError


def sample_indices(groups: ArrayLike | None, rows: int) -> NDArray[np.intp]:
    """Each row's sample, numbered from 0. Without groups every row is a sample of its own."""
    if groups is None:
        return np.arange(rows)
    if np.shape(groups) != (rows,):
        raise DataError(f"groups must hold one value for each of the {rows} rows.")
    return np.unique(np.asarray(groups), return_inverse=True)[1]


def evenly(rows: NDArray[np.intp], most: int) -> NDArray[np.intp]:
    """Up to `most` of the rows, at even steps from the first to the last."""
    return rows.take(np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int))
