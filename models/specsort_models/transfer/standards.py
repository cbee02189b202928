"""From a user's spectra to the standards that a transfer can use."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from specsort_models.errors import LimitError, TransferError
from specsort_models.runtime.manifest import Manifest
from specsort_models.runtime.part import Ints
from specsort_models.spectra import Spectra, name_key, one_spelling, sample_names
from specsort_models.units import Floats

LEAST_STANDARDS, MAX_STANDARDS = 3, 500
_LEAST_LIKENESS = 0.6


@dataclass(frozen=True)
class Standards:
    """`scans` are from the new instrument, on the points in use, and `owner` gives each one's standard.

    Each standard has its `original`, or else its class in `truth` (-1 if unknown) and its `values`
    (quantities, standards; NaN if unknown).
    """

    names: list[str]
    scans: Floats
    owner: Ints
    left_out: list[str]
    original: Floats | None = None
    truth: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    values: Floats = field(default_factory=lambda: np.zeros((0, 0)))

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def means(self) -> Floats:
        # Not a product with a matrix of members, as for classes: there may be a standard for every scan.
        sums = np.zeros((len(self), self.scans.shape[1]))
        np.add.at(sums, self.owner, self.scans)
        return np.asarray(sums / np.bincount(self.owner)[:, None])

    def means_of(self, names: Iterable[str]) -> Floats:
        place = {name: number for number, name in enumerate(self.names)}
        return self.means[[place[name] for name in names]]

    def folds(self, most: int = 20) -> list[NDArray[np.bool_]]:
        """Masks of the standards to leave out."""
        return [np.arange(len(self)) % most == fold for fold in range(min(len(self), most))]

    def only(self, wanted: NDArray[np.bool_]) -> Self:
        rows, names = wanted[self.owner], np.array(self.names)
        return type(self)(
            names[wanted].tolist(),
            self.scans[rows],
            (np.cumsum(wanted) - 1)[self.owner[rows]],
            self.left_out + names[~wanted].tolist(),
            None if self.original is None else self.original[wanted],
            self.truth[wanted] if len(self.truth) else self.truth,
            self.values[:, wanted] if self.values.shape[1] else self.values,
        )


def paired(new: Spectra, y: Floats, first: Spectra, original: Floats) -> Standards:
    """`y` and `original` are the values of `new` and `first` on the points in use."""
    names, others = names_of(new, first)
    found, partners = grouped(names, y), grouped(others, original, limit=None)
    found = found.only(np.isin(found.names, partners.names))
    if len(found) < LEAST_STANDARDS and found.left_out:
        raise TransferError(
            f"A transfer needs at least {LEAST_STANDARDS} standards with good spectra from both "
            f"instruments, but there are {len(found)}. They are paired by sample id: the new instrument has "
            f"{_some(found.names + found.left_out)}, and the first {_some(partners.names)}."
        )
    _check_enough(found)
    original = partners.means_of(found.names)
    found = replace(found, original=original)
    check_alike(found.means, original, "the first instrument's")
    return found


def known(new: Spectra, y: Floats, manifest: Manifest) -> Standards:
    found = grouped(names_of(new)[0], y)
    _check_enough(found)
    rows, classes = _usable(y), {name_key(name): c for c, name in enumerate(manifest.classes)}
    truth = np.full(len(found), 0 if len(classes) < 2 and new.labels is None else -1)
    if new.labels is not None and classes:
        np.maximum.at(truth, found.owner, [classes.get(name_key(name), -1) for name in new.labels[rows]])
    elif not classes:
        truth[:] = 0
    given = {name_key(name): values[rows] for name, values in new.quantities.items()}
    values = np.full((len(manifest.quantities), len(found)), np.nan)
    for row, quantity in zip(values, manifest.quantities, strict=True):
        np.fmax.at(row, found.owner, given.get(name_key(quantity.name), np.nan))
    found = replace(found, truth=truth, values=values)
    check_references(found := found.only(truth >= 0), manifest)
    return found


def check_references(found: Standards, manifest: Manifest) -> None:
    lacking = [f"a class of the model ({_some(manifest.classes)})"] * (len(found) < LEAST_STANDARDS)
    lacking += [
        f"a value of {quantity.name}"
        for row, quantity in zip(found.values, manifest.quantities, strict=True)
        if np.isfinite(row).sum() < LEAST_STANDARDS
    ]
    if lacking:
        raise TransferError(
            f"Without their spectra from the first instrument, at least {LEAST_STANDARDS} standards need "
            f"{' and '.join(lacking)}."
        )
    # An offset turns any one class into any other, so nothing would show a wrong label.
    if len(manifest.classes) > 1 and len(set(found.truth)) == 1:
        raise TransferError(
            f"All usable standards are {manifest.classes[found.truth[0]]}. Without their spectra from the "
            "first instrument, they must be of at least two of the model's classes."
        )


def check_alike(source: Floats, target: Floats, other: str) -> None:
    """An offset can turn any material into any other, and the moved model would then accept it."""
    slopes = [np.diff(gaussian_filter1d(y.mean(axis=0), 1 + y.shape[1] / 300)) for y in (source, target)]
    a, b = (each - each.mean() for each in slopes)
    if a @ b <= _LEAST_LIKENESS * np.linalg.norm(a) * np.linalg.norm(b):
        raise TransferError(
            f"The standards' spectra do not resemble {other}. They are another material, or in another unit."
        )


def names_of(new: Spectra, first: Spectra | None = None) -> tuple[list[str], list[str]]:
    """Each spectrum's standard, in one spelling. Without ids, equally many pair by their order."""
    sides = [new] if first is None else [new, first]
    if any(each.samples is None for each in sides) and len(new) == len(sides[-1]):
        named = next((each for each in sides if each.samples is not None), new)
        sides = [each.replace(samples=named.samples) for each in sides]
    names = [name for each in sides for name in sample_names(each, range(1, len(each) + 1))]
    labels = [label for each in sides if each.labels is not None for label in each.labels.tolist()]
    if len(labels) == len(names) and any(map(_ids_restart, sides)):
        names = [f"{label}/{name}" for label, name in zip(labels, names, strict=True)]
    names = one_spelling(names)
    return names[: len(new)], names[len(new) :]


def grouped(names: list[str], y: Floats, limit: int | None = MAX_STANDARDS) -> Standards:
    usable = _usable(y)
    good = [name for name, sound in zip(names, usable, strict=True) if sound]
    number = {name: place for place, name in enumerate(dict.fromkeys(good))}
    if limit and len(number) > limit:
        raise LimitError(f"There are {len(number)} standards; the limit is {limit}. Train on that many.")
    left_out = [name for name in dict.fromkeys(names) if name not in number]
    return Standards(list(number), y[usable], np.array([number[name] for name in good], np.int64), left_out)


def _ids_restart(spectra: Spectra) -> bool:
    """Whether one id stands in several classes."""
    if spectra.samples is None or spectra.labels is None:
        return False
    pairs = {
        (name, name_key(label))
        for name, label in zip(spectra.samples, spectra.labels, strict=True)
        if name and label
    }
    return len(pairs) > len({name for name, _ in pairs})


def _usable(y: Floats) -> NDArray[np.bool_]:
    return np.asarray((np.abs(y) < 1e100).all(axis=1) & (y != y[:, :1]).any(axis=1))


def _check_enough(found: Standards) -> None:
    if len(found) < LEAST_STANDARDS:
        raise TransferError(
            f"A transfer needs at least {LEAST_STANDARDS} standards, and about ten do best, but there are "
            f"{len(found)}. Replicates count as one, and flat or incomplete spectra not at all."
        )


def _some(names: list[str]) -> str:
    return ", ".join(names[:4]) + ", …" * (len(names) > 4) or "none"
