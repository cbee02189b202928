"""Finding the gross outliers among training spectra: an empty crystal, a spike, another material."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from specsort_models.errors import DataError
from specsort_models.fitting.algebra import class_medians, median
from specsort_models.runtime.manifest import Outlier
from specsort_models.runtime.part import Ints
from specsort_models.training.conformity import held_out_squares
from specsort_models.training.dataset import Dataset
from specsort_models.units import Floats

# An outlier lies so many times the usual distance away, and so many robust deviations out on a log scale.
# As measured, after SNV and in its second differences; good sets reach over half of each ratio.
_PLAIN_LIMITS = (5.0, 5.0), (5.0, 5.0), (12.0, 5.0)
# As the test of fit measures. One class has no others to steady its spread, so a milder one opens it.
_HELD_OUT_LIMITS, _ONE_CLASS_LIMITS = (6.5, 4.0), (3.0, 3.0)
# More than this, unless they are of one sample, are a part of the class.
_MOST_OF_CLASS = 0.25
# A sample with this many spectra is taken for a camera's pixels.
_LEAST_PIXELS = 100
# The share of its distance that may remain of a spectrum that its reference values explain.
_UNEXPLAINED = 0.5
_ROWS_FOR_MEDIANS, _ROWS_AT_ONCE = 200, 100


def without_outliers(data: Dataset, points: Ints) -> tuple[Dataset, list[Outlier]]:
    """The data less their gross outliers, as judged on those points of the axis."""
    cropped, ids = data.cropped(points), data.spectra.samples
    found = _find(cropped)
    for row in _explained(cropped, list(found)):
        del found[row]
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


def _explained(data: Dataset, rows: list[int]) -> set[int]:
    """Those that differ as their reference values say they should: a rare, rich sample is no outlier.

    The effect of the values is learnt from other samples, or a spike would explain itself.
    """
    if not (rows and data.spectra.quantities):
        return set()
    values = np.column_stack(list(data.spectra.quantities.values()))
    if not all(len(np.unique(rest[np.isfinite(rest)])) > 1 for rest in np.delete(values, rows, axis=0).T):
        return set(rows)  # without them there would be nothing to learn
    values = np.nan_to_num((values - np.nanmedian(values, axis=0)) / np.nanstd(values, axis=0))
    design, explained = np.column_stack([values, np.ones(len(data))]), set[int]()
    # For each row, the weights of the other samples' spectra in what its values lead one to expect.
    weights = [
        design[row] @ np.linalg.pinv(design * (data.groups != data.groups[row])[:, None]) for row in rows
    ]
    for view in _views(data.y):
        unexplained = np.linalg.norm(view[rows] - np.array(weights) @ view, axis=1)
        unusual = np.linalg.norm(view[rows] - median(view), axis=1)
        explained.update(compress(rows, unexplained < _UNEXPLAINED * unusual))
    return explained


def _find(data: Dataset) -> dict[int, float]:
    """The outliers' rows, each with its distance as a multiple of the usual one within its class."""
    ratios = np.zeros(len(data))
    for distances, limits in zip(_plain_distances(data), _PLAIN_LIMITS, strict=True):
        ratios = np.maximum(ratios, _gross(distances, data.truth, *limits))
    ratios = _within_bounds(_without_stray_pixels(ratios, data.groups), data)
    rest = np.flatnonzero(ratios == 0)
    held_out = _held_out_distances(data[rest] if len(rest) < len(data) else data)
    limits = _HELD_OUT_LIMITS if len(data.classes) > 1 else _ONE_CLASS_LIMITS
    ratios[rest] = _gross(held_out, data.truth[rest], *limits)
    ratios = _without_stray_pixels(ratios, data.groups)
    return {int(row): float(ratios[row]) for row in np.flatnonzero(_within_bounds(ratios, data))}


def _without_stray_pixels(ratios: Floats, groups: Ints) -> Floats:
    """Edges and glare are part of an object, and a model must learn them. So pixels go only by majority."""
    sizes, odd = np.bincount(groups)[groups], np.bincount(groups, ratios > 0)[groups]
    return np.where((sizes >= _LEAST_PIXELS) & (2 * odd < sizes), 0, ratios)


def _views(y: Floats) -> Iterator[Floats]:
    """As measured, after SNV, and the second differences, in which a spike stands out."""
    yield y
    centred = y - y.mean(axis=1, keepdims=True)
    yield centred / np.sqrt(np.vecdot(centred, centred) / y.shape[1])[:, None]
    yield np.diff(y, 2, axis=1)


def _plain_distances(data: Dataset) -> Floats:
    """(views, n): from the class's median spectrum, in units of each point's usual deviation.

    Medians ignore outliers, so several of one kind cannot hide each other.
    """
    distances = np.empty((3, len(data)))
    for c in range(len(data.classes)):
        rows = np.flatnonzero(data.truth == c)
        some = _views(data.y[rows[:: len(rows) // _ROWS_FOR_MEDIANS + 1]])
        usual = [(middle := median(view), median(np.abs(view - middle))) for view in some]
        for part in np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1):
            for index, (view, (middle, spread)) in enumerate(zip(_views(data.y[part]), usual, strict=True)):
                deviations = view - middle
                deviations /= spread + (spread.mean() or 1.0)
                distances[index, part] = np.sqrt(np.vecdot(deviations, deviations) / view.shape[1])
    return distances


def _held_out_distances(data: Dataset) -> Floats:
    """As the test of fit measures them, which finds what differs in shape but little in size."""
    return np.asarray(np.sqrt(held_out_squares(data, data.folds(5))[0, data.truth, np.arange(len(data))]))


def _gross(distances: Floats, truth: Ints, ratio: float, deviations: float) -> Floats:
    """Each distance as a multiple of the usual one where it is gross, and otherwise 0."""
    logs = np.log(np.maximum(distances, 1e-9))
    medians = class_medians(logs, truth)[truth]
    spread = 1.4826 * median(np.abs(logs - medians))
    excess = logs - np.maximum(medians, median(logs))
    return np.where(excess > max(np.log(ratio), deviations * spread), np.exp(excess), 0)


def _within_bounds(ratios: Floats, data: Dataset) -> Floats:
    """Each class's worst outliers: up to a quarter of its spectra, or those of the worst one's sample."""
    kept = np.zeros_like(ratios)
    for c in np.unique(data.truth[ratios > 0]):
        rows = np.flatnonzero(data.truth == c)
        worst_first = rows[np.argsort(-ratios[rows], kind="stable")]
        one_sample = np.count_nonzero(data.groups[rows] == data.groups[worst_first[0]])
        count = min(
            int(np.count_nonzero(ratios[rows])), max(int(_MOST_OF_CLASS * len(rows)), int(one_sample))
        )
        if len(np.unique(data.groups[worst_first[count:]])) < 2:
            raise DataError(
                f"Spectrum {data.numbers[worst_first[0]]} is a gross outlier, and without it "
                f"{data.classes[c]} has too few samples. Measure it again, or add samples."
            )
        kept[worst_first[:count]] = ratios[worst_first[:count]]
    return kept
