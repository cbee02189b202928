"""Which spectra are scans of one sample: as recorded, and as their names and values suggest."""

import hashlib
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from specsort_models.runtime.part import Ints
from specsort_models.spectra import Spectra


@dataclass(frozen=True, eq=False)
class Replicates:
    """Attributes:
    groups: (n,) numbers from 0. The spectra of a group stay on one side of every split.
    note: what was guessed and from what, or None where the groups are the recorded ones.
    """

    groups: Ints
    note: str | None = None


def find_replicates(spectra: Spectra) -> Replicates:
    """The recorded samples, joined further where names or values show replicates. No id is changed."""
    return Replicates(sample_groups(spectra))


def sample_groups(spectra: Spectra) -> Ints:
    """Join spectra that have one sample id or the same values; a blank id joins nothing."""
    count = len(spectra)
    keys: list[list[object]] = [[hashlib.sha1(row.data, usedforsecurity=False).digest() for row in spectra.y]]
    if spectra.samples is not None:
        keys.append([sample or row for row, sample in enumerate(spectra.samples.tolist())])
    firsts: dict[object, int] = {}
    links = np.array([(row, firsts.setdefault(key, row)) for kind in keys for row, key in enumerate(kind)])
    graph = coo_array((np.ones(len(links)), (links[:, 0], links[:, 1])), shape=(count, count))
    return connected_components(graph, directed=False)[1].astype(np.int64)
