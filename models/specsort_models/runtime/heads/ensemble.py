"""Linear scores plus those of a few Gaussian-kernel members: the frozen form of a non-linear `auto`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from specsort_models.runtime.head import Head, HeadScores
from specsort_models.runtime.heads.hidden import Hidden
from specsort_models.runtime.part import Sizes, require
from specsort_models.units import Floats


@dataclass(frozen=True, eq=False)
class Ensemble(Head):
    """The features are one linear score per class, and then each member's inputs."""

    landmarks: Annotated[Floats, "members", "units", "inputs"]
    outputs: Annotated[Floats, "members", "classes", "units"]
    biases: Annotated[Floats, "members", "classes"]

    def check(self, sizes: Sizes) -> None:
        super().check(sizes)
        needed = sizes["classes"] + sizes["members"] * sizes["inputs"]
        require(sizes["features"] == needed, "the ensemble needs another number of features")

    def apply(self, features: Floats) -> HeadScores:
        classes, inputs = self.biases.shape[1], self.landmarks.shape[2]
        scores = features[:classes].copy()
        for number, member in enumerate(self._members):
            first = classes + number * inputs
            scores += member.apply(features[first : first + inputs]).scores
        return HeadScores(scores)

    @cached_property
    def _members(self) -> list[Hidden]:
        rates = np.full(self.landmarks.shape[1], -1, self.landmarks.dtype)
        arrays = zip(self.landmarks, self.outputs, self.biases, strict=True)
        return [Hidden(True, landmarks, rates, outputs, bias) for landmarks, outputs, bias in arrays]
