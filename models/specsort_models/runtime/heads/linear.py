"""The head of a classifier that folds away whole."""

from dataclasses import dataclass

from specsort_models.runtime.head import Head, HeadScores
from specsort_models.runtime.part import Sizes, require
from specsort_models.units import Floats


@dataclass(frozen=True, eq=False)
class Linear(Head):
    """The features already are the class scores."""

    def check(self, sizes: Sizes) -> None:
        require(sizes["features"] == sizes["classes"], "a linear model needs one score per class")

    def apply(self, features: Floats) -> HeadScores:
        return HeadScores(features)
