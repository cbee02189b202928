"""Finding the gross outliers among training spectra: an empty crystal, a spike, another material."""

from collections.abc import Iterator

import numpy as np

from specsort_models.runtime.manifest import Outlier
from specsort_models.runtime.part import Ints
from specsort_models.training.conformity import held_out_squares
from specsort_models.training.dataset import Dataset
from specsort_models.units import Floats

# An outlier lies this many times the usual distance away: as measured, after SNV, in its second differences,
# and as the test of fit measures. Good sets reach over half of each.
_PLAIN_RATIOS, _HELD_OUT_RATIO = (5.0, 5.0, 12.0), 8.0
# It also lies this many robust deviations out, on a log scale.
_LEAST_DEVIATIONS = 5.0
_MOST_OF_CLASS = 0.25
_ROWS_FOR_MEDIANS, _ROWS_AT_ONCE = 200, 500


def without_outliers(data: Dataset, points: Ints) -> tuple[Dataset, list[Outlier]]:
    """The data less their gross outliers, as judged on those points of the axis."""
    found, ids = _find(data.cropped(points)), data.spectra.samples
    outliers = [
        Outlier(
            spectrum=row + 1,
            sample=None if ids is None else str(ids[row]) or None,
            label=data.classes[data.truth[row]],
            distance=distance,
        )
        for row, distance in found.items()
    ]
    return data[np.setdiff1d(np.arange(len(data)), list(found))] if found else data, outliers


def _find(data: Dataset) -> dict[int, float]:
    """The outliers' rows, each with its distance as a multiple of the usual one within its class."""
    ratios = np.zeros(len(data))
    for distances, least in zip(_plain_distances(data), _PLAIN_RATIOS, strict=True):
        ratios = np.maximum(ratios, _gross(distances, data.truth, least))
    ratios = _within_bounds(ratios, data)
    rest = np.flatnonzero(ratios == 0)
    held_out = _held_out_distances(data[rest] if len(rest) < len(data) else data)
    ratios[rest] = _gross(held_out, data.truth[rest], _HELD_OUT_RATIO)
    return {int(row): float(ratios[row]) for row in np.flatnonzero(_within_bounds(ratios, data))}


def _views(y: Floats) -> Iterator[Floats]:
    """As measured, after SNV, and the second differences, in which a spike stands out."""
    yield y
    yield (y - y.mean(axis=1, keepdims=True)) / y.std(axis=1, keepdims=True)
    yield np.diff(y, 2, axis=1)


def _plain_distances(data: Dataset) -> Floats:
    """(views, n): from the class's median spectrum, in units of each point's usual deviation.

    Medians ignore outliers, so several of one kind cannot hide each other.
    """
    distances = np.empty((3, len(data)))
    for c in range(len(data.classes)):
        rows = np.flatnonzero(data.truth == c)
        some = _views(data.y[rows[:: len(rows) // _ROWS_FOR_MEDIANS + 1]])
        usual = [
            (median := np.median(view, axis=0), np.median(np.abs(view - median), axis=0)) for view in some
        ]
        for part in np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1):
            for index, (view, (median, spread)) in enumerate(zip(_views(data.y[part]), usual, strict=True)):
                scale = spread + (spread.mean() or 1.0)
                distances[index, part] = np.sqrt((((view - median) / scale) ** 2).mean(axis=1))
    return distances


def _held_out_distances(data: Dataset) -> Floats:
    """As the test of fit measures them, which finds what differs in shape but little in size."""
    return np.asarray(np.sqrt(held_out_squares(data, data.folds(5))[0, data.truth, np.arange(len(data))]))


def _gross(distances: Floats, truth: Ints, least: float) -> Floats:
    """Each distance as a multiple of the usual one where it is gross, and otherwise 0."""
    logs = np.log(np.maximum(distances, 1e-9))
    medians = np.array([np.median(logs[truth == c]) for c in range(truth.max() + 1)])[truth]
    spread = 1.4826 * np.median(np.abs(logs - medians))
    excess = logs - np.maximum(medians, np.median(logs))
    return np.where(excess > max(np.log(least), _LEAST_DEVIATIONS * spread), np.exp(excess), 0)


def _within_bounds(ratios: Floats, data: Dataset) -> Floats:
    """Each class's worst outliers: up to a quarter of its spectra, leaving two samples to validate on."""
    kept = np.zeros_like(ratios)
    for c in np.unique(data.truth[ratios > 0]):
        rows = np.flatnonzero(data.truth == c)
        worst_first = rows[np.argsort(-ratios[rows], kind="stable")]
        count = min(int(np.count_nonzero(ratios[rows])), int(_MOST_OF_CLASS * len(rows)))
        while count and len(np.unique(data.groups[worst_first[count:]])) < 2:
            count -= 1
        kept[worst_first[:count]] = ratios[worst_first[:count]]
    return kept
