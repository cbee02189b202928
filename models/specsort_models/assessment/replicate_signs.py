"""Signs that spectra with ids of their own are scans of one sample.

Each guess takes the rows of each class, and returns the sets of rows that it would join.
"""

import re
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from specsort_models.fitting.algebra import principal_axes
from specsort_models.runtime.part import Ints
from specsort_models.units import Floats

_MOST_SCANS, _MOST_NAMED_SCANS = 12, 30
# Names that make groups up to this size are believed without asking the spectra.
_USUAL_SCANS = 6
_DIMENSIONS, _ROWS_FOR_AXES, _ROWS_ASKED = 15, 300, 500
_LEAF = 50  # in so many dimensions, a tree with small leaves searches most of them
_ENDING = re.compile(
    r"(?:[ _.-]*\d{8}_\d{6}|[ _.#-]+[a-z]?\d{1,6}|[ _.-]+[a-z]|(?<=\d)[a-z]| ?\(\d{1,3}\))$", re.IGNORECASE
)


def likeness_space(y: Floats) -> Floats:
    """Principal scores after SNV, half whitened, so that neither the main effect nor noise decides alone."""
    y = y - y.mean(axis=1, keepdims=True)
    y /= np.maximum(np.sqrt(np.vecdot(y, y) / y.shape[1]), 1e-100)[:, None]
    y -= y.mean(axis=0)
    some = y[np.random.default_rng(0).permutation(len(y))[:_ROWS_FOR_AXES]]
    if not some.any():
        return np.zeros((len(y), 1))
    variances, loadings, _ = principal_axes(some, min(_DIMENSIONS, max(len(y) // 3, 1)))
    return np.asarray(y @ loadings.T / variances**0.25)


def slopes(y: Floats) -> Floats:
    """Smoothed first differences, in which the baseline of another session hardly shows."""
    width = y.shape[1] // 80 + 1
    runs = (y.shape[1] - 1) // width
    return (
        np.diff(y[:, 1 : 1 + runs * width].reshape(len(y), runs, width) @ np.ones(width)) if runs > 3 else y
    )


def by_names(classes: Sequence[Ints], names: Sequence[str], points: Floats) -> list[Ints]:
    """Names that differ only in a closing count, letter or time, as wine-01_1 and wine-01_2 do."""
    found, agreement = [], []
    for rows in classes:
        own = [names[row].casefold() for row in rows]
        stems = [_ENDING.sub("", name) for name in own]
        shared, by_stem = set(stems), dict[str, list[int]]()
        for row, name, stem in zip(rows.tolist(), own, stems, strict=True):
            by_stem.setdefault(name if name in shared else stem, []).append(row)  # lot-7 beside lot-7 (2)
        # A stem that most of a class shares, as in pork_1 to pork_20, names the class.
        most = min(2 * len(rows) / 3, _MOST_NAMED_SCANS)
        groups = [np.array(group) for stem, group in by_stem.items() if stem and 1 < len(group) <= most]
        found += groups
        tree = KDTree(points[rows], _LEAF)
        for group in groups[:_ROWS_ASKED]:
            inside = np.isin(rows[np.asarray(tree.query(points[group], 2)[1])[:, 1]], group).mean()
            chance = (len(group) - 1) / (len(rows) - 1)
            agreement.append((inside - chance) / (1 - chance))
    if found and np.median([len(group) for group in found]) > _USUAL_SCANS and np.mean(agreement) < 0.4:
        return []
    return found


def by_rhythm(classes: Sequence[Ints], points: Floats) -> list[Ints]:
    """Runs of one length: the step to the next spectrum is clearly longer at the end of each run."""
    truth = np.full(len(points), -1)
    for c, rows in enumerate(classes):
        truth[rows] = c
    # One relabelled scan breaks the count in two classes, but not that of all the rows.
    tries = (_runs(each, points, truth) for each in (classes, [np.flatnonzero(truth >= 0)]))
    runs = max(tries, key=lambda found: sum(map(len, found)))
    return [own for run in runs for c in np.unique(truth[run]) if len(own := run[truth[run] == c]) > 1]


def _runs(classes: Sequence[Ints], points: Floats, truth: Ints) -> list[Ints]:
    steps = [np.linalg.norm(np.diff(points[rows], axis=0), axis=1) for rows in classes]
    best, found = 4.0, []  # standard errors, which chance reaches once in 30,000 tries
    for length in range(2, _MOST_SCANS + 1):
        whole = [c for c, rows in enumerate(classes) if len(rows) % length == 0 and len(rows) > length]
        if not whole:
            continue
        ends = np.concatenate([np.arange(1, len(classes[c])) % length == 0 for c in whole])
        sizes = np.concatenate([steps[c] for c in whole])
        telling = np.concatenate([np.diff(truth[classes[c]]) == 0 for c in whole])
        between, within = sizes[ends & telling], np.sort(sizes[~ends & telling])
        if not (len(between) and len(within)):
            continue
        # Mann and Whitney's test.
        longer = np.searchsorted(within, between).mean() / len(within)
        errors = (longer - 0.5) * np.sqrt(12 * len(between) * len(within) / (telling.sum() + 1))
        if longer > 0.65 and errors > best:
            best, found = errors, [run for c in whole for run in classes[c].reshape(-1, length)]
    return found


def by_knots(classes: Sequence[Ints], points: Floats) -> list[Ints]:
    """Tight knots in any order: most spectra have a few neighbours at under half the distance of the next."""
    classes = [rows for rows in classes if len(rows) >= 6]
    if sum(map(len, classes)) < 20:
        return []
    gaps = [_gaps(points[rows], len(rows) // _ROWS_ASKED + 1) for rows in classes]
    inside, outside = (np.concatenate([gap[side] for gap in gaps]) for side in (0, 1))
    if np.median(outside / inside) < 2:
        return []
    reach, found = np.sqrt(np.median(inside) * np.median(outside)), []
    for rows in classes:
        inside, outside, neighbours, counts = _gaps(points[rows], 1)
        clear = (inside < reach) | (outside > 1.5 * inside)
        found += [rows[neighbours[at, : counts[at] + 1]] for at in np.flatnonzero(clear)]
    return found


def _gaps(points: Floats, stride: int) -> tuple[Floats, Floats, Ints, Ints]:
    """The distances either side of each point's widest gap, its neighbours, and how many lie before it."""
    distances, neighbours = KDTree(points, _LEAF).query(
        points[::stride], min(_MOST_SCANS, len(points) // 2) + 1
    )
    distances = np.maximum(distances, 1e-12)
    counts = (distances[:, 2:] / distances[:, 1:-1]).argmax(axis=1) + 1
    each = np.arange(len(distances))
    return distances[each, counts], distances[each, counts + 1], np.asarray(neighbours, np.int64), counts
