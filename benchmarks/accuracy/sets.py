"""The public labelled sets, read where they lie: they are not ours to ship."""

import json
from functools import cache

import numpy as np

import specsort
from specsort_models.training import Dataset
from tests.support import DATA

# The sets on which `auto` meets the grid. Drinks has three samples a class, too few for nested folds.
CONTESTED = [
    "coffee",
    "meat",
    "olive_oil",
    "wine",
    "mango",
    "milk_powder",
    "coffee_grade",
    "sorghum",
    "strawberry",
]
ALL = [*CONTESTED, "drinks"]


@cache
def labelled(name):
    return specsort.read(DATA / "labelled" / f"{name}.csv")


def challenge(name, label):
    return specsort.read(DATA / "challenges" / f"{name}.csv", label_from=label, sample_from="sample")


def remembered(folder, name, work):
    """The peers take minutes, so a folder may keep their results from run to run."""
    if folder is None:
        return work()
    path = folder / f"{name}.json"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(work()))
    return json.loads(path.read_text())


def training_rows(data, share, seed):
    """A mask of that share of each class's samples."""
    class_of, random = data.truth[np.unique(data.groups, return_index=True)[1]], np.random.default_rng(seed)
    by_class = (random.permutation(np.flatnonzero(class_of == c)) for c in range(len(data.classes)))
    return np.isin(data.groups, np.concatenate([ids[: round(share * len(ids))] for ids in by_class]))


def splits(name, count):
    """Pairs of training and test spectra, with 60% of each class's samples in the first."""
    data = Dataset.of(labelled(name))
    for seed in range(count):
        learnt = training_rows(data, 0.6, seed)
        yield data.spectra[learnt], data.spectra[~learnt]


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(*cells):
    print()
    print_row(*cells)
    print("|---" + "|--:" * (len(cells) - 1) + "|")
