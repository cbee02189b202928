"""Dropped files, read as training material for a data set."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

from specsort.datasets.material import Added, Source, add_spectra
from specsort.datasets.unpacking import File, unpack
from specsort.store import datasets, members, spectra
from specsort.store.database import Database
from specsort.store.members import NO_CLASS
from specsort_drivers.formats import Wanted
from specsort_drivers.formats.joining import join
from specsort_drivers.formats.reading import read_parts
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import AxisError, DataError
from specsort_models.spectra import Spectra


@dataclass(frozen=True)
class Order:
    files: Sequence[File]
    options: ReadOptions
    # One class for all, whatever the files say.
    label: str | None = None
    # Paths, as messages give them, of files to do without.
    skip: Collection[str] = ()
    # Reference values. Spectra that have them need no class.
    wanted: Wanted | None = None


class Drop:
    """The files of an order. `read` and then `identify` each raise for what the user must settle."""

    parts: list[Spectra]
    joined: Spectra

    def __init__(self, database: Database, dataset: str, order: Order) -> None:
        classes = [c["label"] for found in datasets.summaries(database, dataset) for c in found["classes"]]
        files, self.outer_folders = unpack(order.files, classes)
        # The file of values may lie among the spectra.
        values = order.wanted.values[1] if order.wanted and order.wanted.values else None
        self._order = order
        self.files = [file for file in files if file[0] not in order.skip and file[1] != values]

    def read(self) -> None:
        self.parts, self._join = read_parts(self.files, self._order.options)
        if not self.parts:
            raise DataError("These are backgrounds or raw scans, not spectra of samples.")

    def identify(self) -> None:
        options, label = self._order.options, self._order.label
        join = partial(self._join, wanted=self._order.wanted)
        self.joined = join(replace(options, label_from=None) if label else options)
        if not label and self.joined.labels is None and self.joined.quantities:
            label = NO_CLASS
        if not label and self.joined.labels is None and self._is_one_class_folder():
            label = self.outer_folders[-1]
        if label:
            self.joined = self.joined.replace(labels=label)
        else:
            self.joined = join(options, need_labels=True)

    def sources(self) -> list[Source]:
        """Each file's spectra as they were measured, with the classes and samples that were settled."""
        labels, samples = self.joined.labels, self.joined.samples
        assert labels is not None
        assert samples is not None
        contents, sources, start = dict(self.files), list[Source](), 0
        for path, group in itertools.groupby(self.parts, path_of):
            parts = []
            for part in group:
                rows = slice(start, start := start + len(part))
                values = {name: column[rows] for name, column in self.joined.quantities.items()}
                reference = {"quantities": values, "quantity_units": self.joined.quantity_units}
                parts.append(part.replace(labels=labels[rows], samples=samples[rows], **reference))
            sources.append(Source(parts, path, contents[path]))
        return sources

    def _is_one_class_folder(self) -> bool:
        """Not where a table's columns may hold the classes."""
        return bool(self.outer_folders) and all(len(part) == 1 for part in self.parts)


def path_of(part: Spectra) -> str:
    return "/".join(filter(None, (part.metadata[0].get("folder"), part.metadata[0]["file"])))


def read_drop(database: Database, dataset: str, order: Order) -> Drop:
    drop = Drop(database, dataset, order)
    drop.read()
    drop.identify()
    return drop


def check_fit(database: Database, dataset: str, drop: Drop) -> None:
    """Spectra of another range or kind would leave the set untrainable."""
    for [row], held in spectra.regroup(datasets.drawn(database, dataset, 1)):
        if not any(row.digest in _digests(part) for part in drop.parts):  # which may correct its units
            try:
                join([held.replace(metadata=[{"file": f"the data set {dataset}"}]), drop.joined[0]])
            except AxisError as error:
                raise AxisError(f"{error} Put these in a data set of their own.") from None


def add_files(database: Database, dataset: str, order: Order, actor: str) -> Added:
    drop = read_drop(database, dataset, order)
    check_fit(database, dataset, drop)
    return add_spectra(database, dataset, drop.sources(), actor)


def _digests(part: Spectra) -> set[str]:
    axis = spectra.axis_id(spectra.pack(part.x))
    return {members.digest_of(axis, spectra.pack(y)) for y in part.y}
