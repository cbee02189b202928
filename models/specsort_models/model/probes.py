"""A few spectra stored with their answers, which prove on load that the model still computes the same."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from specsort_models.errors import ModelFileError
from specsort_models.runtime.frozen import Frozen
from specsort_models.runtime.part import Part, Sizes, require
from specsort_models.units import Floats

MAX_PROBES = 7


@dataclass(frozen=True, eq=False)
class Probes(Part):
    spectra: Annotated[Floats, "probes", "axis"]
    answers: Annotated[Floats, "figures", "probes"]

    @classmethod
    def of(cls, frozen: Frozen, spectra: Floats) -> Self:
        spectra = np.nan_to_num(spectra, posinf=0, neginf=0)
        return cls(spectra, _figures(frozen, spectra))

    def check(self, sizes: Sizes) -> None:
        super().check(sizes)
        require(sizes["probes"] <= MAX_PROBES, "it has too many probe spectra")

    def verify(self, frozen: Frozen) -> None:
        figures = _figures(frozen, self.spectra)
        if figures.shape != self.answers.shape or not np.allclose(
            figures, self.answers, rtol=1e-6, atol=1e-6
        ):
            raise ModelFileError(
                "The model file is damaged: its probe spectra no longer get their stored answers."
            )


def _figures(frozen: Frozen, spectra: Floats) -> Floats:
    """Continuous values only: a verdict on a knife's edge may round either way on another processor."""
    answers = frozen.answer(spectra)
    # Probabilities of 0 and 1 hide a change of the scores. Version 1 stored none.
    scores = frozen.scores(spectra)[: len(answers.class_distance)]
    figures = [
        answers.confidence,
        answers.gate_score,
        answers.membership,
        answers.class_distance,
        scores,
        answers.values,
    ]
    stacked: Floats = np.nan_to_num(np.vstack(figures))
    return stacked
