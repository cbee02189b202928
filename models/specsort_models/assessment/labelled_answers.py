"""Answers beside the truth: what validation and a test set have in common, for warnings and reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from specsort_models.assessment.uncertainty import Recalls
from specsort_models.runtime.classification import Classification
from specsort_models.runtime.manifest import Figures
from specsort_models.runtime.part import Ints
from specsort_models.spectra import Spectra
from specsort_models.units import Floats


@dataclass(frozen=True, eq=False)
class LabelledAnswers:
    """Attributes:
    spectra: on the model's axis.
    truth, groups: (n,) each spectrum's index into the result's classes, and its sample's number.
    scores: (classes, n) class scores.
    numbers: (n,) each spectrum's place in the user's data, from 1.
    """

    spectra: Spectra
    truth: Ints
    groups: Ints
    result: Classification
    scores: Floats
    numbers: Ints

    @property
    def classes(self) -> Sequence[str]:
        return self.result.classes

    @cached_property
    def nearest(self) -> Ints:
        return self.result.nearest_index.astype(np.int64)

    @cached_property
    def figures(self) -> Figures:
        return Figures.of(self.classes, self.truth, self.result)

    @cached_property
    def recalls(self) -> Recalls:
        return Recalls.of(len(self.classes), self.truth, self.nearest, self.groups)

    def name(self, row: int) -> str:
        """A spectrum as its user knows it."""
        samples = self.spectra.samples
        return f"spectrum {self.numbers[row]}" if samples is None or not samples[row] else str(samples[row])
