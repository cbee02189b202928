"""A quantity's values beside its reference values: what validation and a test set have in common."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from specsort_models.runtime.classification import Values
from specsort_models.runtime.manifest import Quantity, QuantityFigures
from specsort_models.runtime.part import Ints
from specsort_models.spectra import Spectra, sample_names
from specsort_models.units import Floats

# A sample's error is suspect from this many robust standard deviations on.
_SUSPECT = 4.5


@dataclass(frozen=True)
class Suspect:
    """A sample whose reference value is far from what its spectra say. `spectrum` is its first, from 1."""

    spectrum: int
    sample: str
    reference: float
    predicted: float


@dataclass(frozen=True, eq=False)
class Predictions:
    """Attributes:
    spectra: on the model's axis, with reference values for the quantity.
    given: what the model answered.
    predicted: (n,) the values that the errors count. In validation these include the withheld ones.
    groups, numbers: (n,) each spectrum's sample, and its place in the user's data from 1.
    """

    quantity: Quantity
    spectra: Spectra
    given: Values
    predicted: Floats
    groups: Ints
    numbers: Ints

    @property
    def reference(self) -> Floats:
        return self.spectra.quantities[self.quantity.name]

    @cached_property
    def figures(self) -> QuantityFigures:
        return QuantityFigures.of(self.reference, self.given, self.predicted)

    @cached_property
    def rows(self) -> Ints:
        """The spectra that have both a reference value and a predicted one."""
        return np.flatnonzero(np.isfinite(self.predicted - self.reference))

    @cached_property
    def samples(self) -> int:
        return len(np.unique(self.groups[self.rows]))

    @cached_property
    def suspects(self) -> list[Suspect]:
        """The worst first. A value that is withheld or outside the trained range refutes no reference."""
        rows = self.rows[self.given.in_range[self.rows]]
        if not len(rows):
            return []
        cells = np.array([self.groups[rows], self.reference[rows]])
        _, first, cell = np.unique(cells, axis=1, return_index=True, return_inverse=True)
        means = np.bincount(cell.ravel(), self.predicted[rows]) / np.bincount(cell.ravel())
        first = rows[first]
        errors, margins = means - self.reference[first], (self.given.high - self.given.value)[first]
        sizes = np.abs(errors - np.median(errors))
        odd = np.flatnonzero((sizes > _SUSPECT * 1.4826 * np.median(sizes)) & (np.abs(errors) > margins))
        names = sample_names(self.spectra, self.numbers)
        return [
            Suspect(
                int(self.numbers[first[at]]),
                names[first[at]],
                float(self.reference[first[at]]),
                float(means[at]),
            )
            for at in odd[np.argsort(-sizes[odd])].tolist()
        ]
