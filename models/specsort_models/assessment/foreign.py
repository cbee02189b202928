"""What becomes of material that a model was not trained on. Every label that it gets is wrong."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from specsort_models.runtime.classification import Classification


@dataclass(frozen=True)
class Untrained:
    spectra: int
    share_rejected: float
    labelled_as: dict[str, int]

    @classmethod
    def of(cls, result: Classification) -> Self:
        given = Counter(label for label in result.label if label is not None)
        return cls(len(result), float(np.mean(result.verdict == "unknown")), dict(given.most_common()))

    @property
    def share_labelled(self) -> float:
        return sum(self.labelled_as.values()) / self.spectra
