"""What a model file says about itself in JSON."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, JsonValue

from specsort_models.runtime.classification import Classification
from specsort_models.runtime.part import Ints
from specsort_models.spectra import MAX_CLASSES
from specsort_models.units import XUnit, YUnit

FORMAT_VERSION = 2


class Figures(BaseModel):
    """How answers compare with the truth. Shares run from 0 to 1.

    Accuracy and the confusion matrix (a row per true class) go by the nearest class, whatever the
    verdict. `precision` is the share of `classified` spectra whose label is right.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    spectra: int
    accuracy: float
    balanced_accuracy: float
    share_classified: float
    precision: float | None
    share_unknown: float
    confusion: list[list[int]]

    @classmethod
    def of(cls, classes: Sequence[str], truth: Ints, result: Classification) -> Self:
        """`truth` holds an index into `classes` for each spectrum."""
        nearest, verdict = result.nearest_index, result.verdict
        right, classified = nearest == truth, verdict == "classified"
        confusion = np.zeros((len(classes), len(classes)), dtype=int)
        np.add.at(confusion, (truth[nearest >= 0], nearest[nearest >= 0]), 1)
        return cls(
            spectra=len(truth),
            accuracy=right.mean(),
            balanced_accuracy=float(np.mean([right[truth == c].mean() for c in np.unique(truth)])),
            share_classified=classified.mean(),
            precision=right[classified].mean() if classified.any() else None,
            share_unknown=(verdict == "unknown").mean(),
            confusion=confusion.tolist(),
        )


class OutputEntry(BaseModel):
    """One thing that the model reports. The outputs take the projection's features in their order."""

    model_config = ConfigDict(frozen=True)

    kind: str
    head: str
    features: Annotated[int, Field(ge=1)]
    test_of_fit: bool = False


class Outlier(BaseModel):
    """A spectrum that training left out. `distance` is in multiples of the usual one within its class."""

    model_config = ConfigDict(frozen=True)

    spectrum: int
    sample: str | None
    label: str
    distance: float
    # Another class whose label the finished model gives it.
    like: str | None = None

    def __str__(self) -> str:
        name = f"{self.sample}, spectrum {self.spectrum}" if self.sample else f"spectrum {self.spectrum}"
        label = f"labelled {self.label}, but like {self.like}" if self.like else self.label
        return f"{name} ({label}, {self.distance:,.0f} times the usual distance)"


class Manifest(BaseModel):
    """`notes` say how the recipe was adapted to the data; `validation` comes from grouped folds.

    `camera` says how the training spectra were taken from images, if they were.
    """

    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    outputs: Annotated[list[OutputEntry], Field(min_length=1)]
    recipe: dict[str, JsonValue]
    notes: list[str]
    classes: Annotated[list[str], Field(min_length=1, max_length=MAX_CLASSES)]
    x_unit: XUnit | None
    y_unit: YUnit | None
    simulated: bool
    spectra: int
    samples: int
    validation: Figures
    outliers: list[Outlier] = []
    camera: dict[str, bool | float | str | None] = {}
    no_better_than_chance: bool = False
    # Version 1 did not record these. The time is ISO 8601, in UTC.
    trained_at: str | None = None
    trained_by: str | None = None
    specsort_version: str | None = None
