"""Answers beside the truth: what validation and a test set have in common, for warnings and reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from specsort_models.assessment.uncertainty import Recalls
from specsort_models.runtime.classification import Classification
from specsort_models.runtime.manifest import Figures
from specsort_models.runtime.part import Ints
from specsort_models.spectra import Spectra, sample_names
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

    @property
    def no_better_than_chance(self) -> bool:
        """Within its 95% margin of guessing, or under a fifth of the way from guessing to perfect."""
        chance = 1 / len(self.classes)
        lead = self.figures.balanced_accuracy - chance
        return chance < 1 and lead < max(0.2 * (1 - chance), self.recalls.balanced_margin())

    @cached_property
    def names(self) -> list[str]:
        return sample_names(self.spectra, self.numbers)
