"""Labelled spectra checked for training, and their splits by sample."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from specsort_models.assessment.replicates import find_replicates
from specsort_models.assessment.uncertainty import samples_per_class
from specsort_models.errors import DataError, LimitError
from specsort_models.runtime.kernels import FLAT
from specsort_models.runtime.part import MAX_SIZE, Ints
from specsort_models.spectra import MAX_CLASSES, Spectra, as_spectra, one_spelling
from specsort_models.training.quantities import check_enough, reference_values
from specsort_models.units import NEVER_CLASSIFIED, Floats

LEAST_POINTS = 4
_WORTH_THREADS = 2e9  # multiplications in one decomposition, as of 2,000 spectra of 1,000 points
Fold = tuple[Ints, Ints]
_pools = cache(ThreadpoolController)  # finding the libraries takes as long as a small fit


@dataclass(frozen=True, eq=False)
class Dataset:
    """Attributes:
    classes: the sorted class names. Spectra with quantities and no labels are all of one class, "".
    truth: (n,) indices into `classes`.
    groups: (n,) sample numbers. Replicates share one, recorded or guessed, and so do exact copies.
    numbers: (n,) each spectrum's place in the user's data, from 1.
    notes: what was made of the labels and replicates, where that is not what was recorded.
    """

    spectra: Spectra
    classes: list[str]
    truth: Ints
    groups: Ints
    numbers: Ints
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, spectra: Spectra, rows: Ints | None = None) -> Self:
        """All the spectra, or those rows of them."""
        spectra = as_spectra(spectra)
        everything, rows = spectra, np.arange(len(spectra)) if rows is None else rows
        spectra, numbers = spectra[rows] if len(rows) < len(spectra) else spectra, rows + 1
        if spectra.labels is None and not spectra.quantities:
            raise DataError(
                "The spectra have no labels. Training needs a class for each spectrum, or a quantity."
            )
        if spectra.y_unit in NEVER_CLASSIFIED:
            raise DataError(f"These are backgrounds or raw scans ({spectra.y_unit}), not spectra of samples.")
        if (
            spectra.labels is not None
            and (blank := np.flatnonzero(np.strings.strip(spectra.labels) == "")).size
        ):
            raise DataError(f"{_name(spectra, numbers, blank)} has no label.")
        given = [""] * len(spectra) if spectra.labels is None else spectra.labels.tolist()
        labels = one_spelling(given)
        notes = [
            f"The label {old!r} was taken as {new!r}."
            for old, new in dict(zip(given, labels, strict=True)).items()
            if old != new
        ]
        spectra = spectra.replace(
            labels=None if spectra.labels is None else labels, quantities=reference_values(spectra)
        )
        names, truth = np.unique(labels, return_inverse=True)
        if not len(names):
            raise DataError("There are no spectra to train on.")
        replicates = find_replicates(everything)  # a gap in the rows would hide runs of replicates
        groups = replicates.groups[rows]
        _refuse_amounts(names.tolist(), samples_per_class(truth, groups))
        if len(names) > MAX_CLASSES:
            raise LimitError(
                f"There are {len(names)} classes; the limit is {MAX_CLASSES}. Are the labels ids?"
            )
        if len(spectra.x) > MAX_SIZE:
            raise LimitError(f"The spectra have {len(spectra.x):,} points; the limit is {MAX_SIZE:,}.")
        notes += filter(None, [replicates.note])
        for name, values in spectra.quantities.items():
            check_enough(name, values, groups)
        return cls(spectra, names.tolist(), truth, groups, numbers, tuple(notes))

    @property
    def named_classes(self) -> list[str]:
        return [] if self.spectra.labels is None else self.classes

    def with_value(self, quantity: str) -> Self:
        return self[np.flatnonzero(np.isfinite(self.spectra.quantities[quantity]))]

    @property
    def x(self) -> Floats:
        return self.spectra.x

    @property
    def y(self) -> Floats:
        return self.spectra.y

    def __len__(self) -> int:
        return len(self.truth)

    def __getitem__(self, rows: ArrayLike) -> Self:
        """Some of the spectra. Classes that none of them has are dropped, and `truth` renumbered."""
        rows = np.asarray(rows)
        present, truth = np.unique(self.truth[rows], return_inverse=True)
        classes = [self.classes[c] for c in present]
        return type(self)(
            self.spectra[rows], classes, truth, self.groups[rows], self.numbers[rows], self.notes
        )

    def on_points(self, kept: Ints) -> Self:
        if len(kept) == len(self.x):
            return self
        return replace(self, spectra=self.spectra.replace(x=self.x[kept], y=self.y.take(kept, axis=1)))

    def cropped(self, kept: Ints) -> Self:
        """Only those points, at which every spectrum must be usable."""
        if len(kept) < LEAST_POINTS:
            raise DataError(f"Training needs at least {LEAST_POINTS} points per spectrum, not {len(kept)}.")
        spectra = self.on_points(kept).spectra
        low, high = spectra.y.min(axis=1), spectra.y.max(axis=1)
        if (broken := np.flatnonzero(~((low > -1e100) & (high < 1e100)))).size:
            where = spectra.x[~(np.abs(spectra.y[broken[0]]) < 1e100)][0]
            raise DataError(
                f"{_name(spectra, self.numbers, broken)} has a missing or infinite value at {where:g}. "
                "Remove the spectrum, or leave that range out with a Crop step."
            )
        if (flat := np.flatnonzero(high - low <= FLAT * np.abs(high))).size:
            raise DataError(f"{_name(spectra, self.numbers, flat)} is a flat line. Remove it.")
        return replace(self, spectra=spectra)

    @contextmanager
    def fitting_threads(self) -> Iterator[None]:
        """One BLAS thread unless the set is large: on a busy machine, small fits mostly wait for the rest."""
        with _pools().limit(limits=1 if self.y.size * min(self.y.shape) < _WORTH_THREADS else None):
            yield

    def folds(self, count: int = 10, seed: int = 0) -> list[Fold]:
        """Up to `count` (train, test) pairs. Samples stay whole, and every training part has every class."""
        samples = samples_per_class(self.truth, self.groups)
        if scarce := [name for name, n in zip(self.classes, samples, strict=True) if n < 2]:
            raise DataError(
                f"Validation needs at least 2 different samples of each class, but there is only one of: "
                f"{', '.join(scarce[:10])}{' and more' * (len(scarce) > 10)}. "
                "Replicates and copies count as one."
            )
        if len(self) < 3:
            raise DataError("Training on one class needs at least 3 spectra.")
        _, groups = np.unique(self.groups, return_inverse=True)
        # A sample with several labels counts towards the rarest of them.
        rarity = np.argsort(np.argsort(samples, kind="stable"))
        strata = np.full(groups.max() + 1, len(samples))
        np.minimum.at(strata, groups, rarity[self.truth])
        dealt = np.lexsort([np.random.default_rng(seed).permutation(len(strata)), strata])
        fold_of = (np.argsort(dealt) % count)[groups]
        folds = [(np.flatnonzero(fold_of != f), np.flatnonzero(fold_of == f)) for f in np.unique(fold_of)]
        if any(len(np.unique(self.truth[train])) < len(samples) for train, _ in folds):
            raise DataError("Sample ids are shared between classes. Give each physical sample its own id.")
        return folds


def _refuse_amounts(names: list[str], samples: Ints) -> None:
    """A few numbered levels with several samples each are classes like any others."""
    untrainable = len(names) > MAX_CLASSES or (
        len(names) >= 5 and samples.min() < 2 and np.median(samples) < 4
    )
    if untrainable and all(re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)? ?%?", name) for name in names):
        raise DataError(
            f"The labels are {len(names)} different numbers, such as {names[0]}: an amount, not a class. "
            "Name its column with “quantity” in place of “label from”."
        )


def _name(spectra: Spectra, numbers: Ints, rows: Ints) -> str:
    sample = "" if spectra.samples is None else f" (sample {spectra.samples[rows[0]]})"
    return f"Spectrum {numbers[rows[0]]}{sample}" + (f", like {len(rows) - 1} more," if len(rows) > 1 else "")
