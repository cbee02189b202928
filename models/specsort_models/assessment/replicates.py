"""Which spectra are scans of one sample: as recorded, and as their names and values suggest."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from specsort_models.assessment.replicate_signs import by_knots, by_names, by_rhythm, likeness_space, slopes
from specsort_models.assessment.uncertainty import samples_per_class
from specsort_models.runtime.part import Ints
from specsort_models.spectra import Spectra, one_spelling, sample_names
from specsort_models.units import Floats


@dataclass(frozen=True, eq=False)
class Replicates:
    """Attributes:
    groups: (n,) numbers from 0. The spectra of a group stay on one side of every split.
    note: what was guessed and from what, or None where the groups are the recorded ones.
    """

    groups: Ints
    note: str | None = None


def find_replicates(spectra: Spectra) -> Replicates:
    """Spectra with one id or the same values, joined further where names or values show replicates.

    A guess joins only spectra of one class that share their id with no other. No id is changed.
    """
    count = len(spectra)
    ids = [""] * count if spectra.samples is None else spectra.samples.tolist()
    known = [*_copies(spectra.y), *_sharing(own or row for row, own in enumerate(ids))]
    scans = Counter(ids)
    alone = np.array([row for row in _as_scanned(spectra) if not ids[row] or scans[ids[row]] == 1], np.int64)
    recorded = _joined(count, known)
    if len(alone) < 4:
        return Replicates(recorded)
    labels = [""] * count if spectra.labels is None else one_spelling(spectra.labels.tolist())
    truth = np.unique(labels, return_inverse=True)[1]
    names = [ids[row] or _stem(spectra.metadata[row].get("file")) for row in alone]
    guessed, signs = _guess(spectra, alone, names, truth)
    # Validation needs two samples of a class, and a guess must not take that away.
    groups = _joined(count, known + guessed)
    several = samples_per_class(truth, groups) > 1
    guessed = [rows for rows in guessed if several[truth[rows[0]]]]
    groups = _joined(count, known + guessed)
    if groups.max() == recorded.max():
        return Replicates(recorded)
    joined, shown = np.unique(np.concatenate(guessed)), sample_names(spectra, range(1, count + 1))
    samples = len(np.unique(groups[joined]))
    return Replicates(
        groups,
        f"Judging by {' and '.join(signs)}, {len(joined):,} spectra are replicates of {samples:,} "
        f"sample{'s' * (samples > 1)}, such as {shown[guessed[0][0]]} and {shown[guessed[0][1]]}. "
        "Each such group counts as one sample and is never split; the ids stay as recorded.",
    )


def _stem(file: object) -> str:
    return PurePath(str(file)).stem if file else ""


def _copies(y: Floats) -> list[Ints]:
    """The rows of each spectrum that occurs more than once. A few points tell most apart."""
    alike = _sharing(row.tobytes() for row in y[:, :: y.shape[1] // 8 + 1])
    return [
        rows[same]
        for rows in alike
        for same in _sharing(hashlib.sha256(y[row].data).digest() for row in rows)
    ]


def _guess(spectra: Spectra, alone: Ints, names: list[str], truth: Ints) -> tuple[list[Ints], list[str]]:
    """Sets of rows, and the signs that showed them. Each sign is tried on what the surer ones left."""
    y = spectra.y[alone]
    y[~((y > -1e100) & (y < 1e100))] = 0  # points that a Crop leaves out may hold anything
    points, left = likeness_space(y), np.ones(len(alone), bool)
    guesses: dict[str, Callable[[list[Ints]], list[Ints]]] = {
        "their names": lambda classes: by_names(classes, names, points),
        "their likeness in runs": lambda classes: (
            by_rhythm(classes, points) or by_rhythm(classes, likeness_space(slopes(y)))
        ),
        "their likeness": lambda classes: by_knots(classes, points),
    }
    guessed, signs = [], []
    for sign, guess in guesses.items():
        rows = np.flatnonzero(left)
        if found := guess([rows[members] for members in _sharing(truth[alone[rows]].tolist())]):
            left[np.concatenate(found)] = False
            guessed += [alone[each] for each in found]
            signs.append(sign)
    return guessed, signs


def _as_scanned(spectra: Spectra) -> list[int]:
    """The rows with numbered files in their order: a folder lists scan10 before scan2."""
    paths = [f"{entry.get('folder', '')}/{entry.get('file', '')}" for entry in spectra.metadata]
    keys = {path: re.sub(r"\d+(?=\D*$)", lambda n: n[0].zfill(9), path) for path in set(paths)}
    return sorted(range(len(paths)), key=lambda row: keys[paths[row]])


def _sharing(keys: Iterable[Hashable]) -> list[Ints]:
    """The rows of each key that occurs more than once."""
    rows: dict[Hashable, list[int]] = {}
    for row, key in enumerate(keys):
        rows.setdefault(key, []).append(row)
    return [np.array(each) for each in rows.values() if len(each) > 1]


def _joined(count: int, sets: list[Ints]) -> Ints:
    """A number for each row, shared by the rows of overlapping sets."""
    if not sets:
        return np.arange(count)
    firsts = np.repeat([rows[0] for rows in sets], [len(rows) for rows in sets])
    graph = coo_array((np.ones(len(firsts)), (firsts, np.concatenate(sets))), shape=(count, count))
    return connected_components(graph, directed=False)[1].astype(np.int64)
