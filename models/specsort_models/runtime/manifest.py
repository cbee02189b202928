"""What a model file says about itself in JSON."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, JsonValue

from specsort_models.runtime.classification import Classification, Values
from specsort_models.runtime.part import Ints
from specsort_models.spectra import MAX_CLASSES, MAX_QUANTITIES
from specsort_models.units import Floats, XUnit, YUnit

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


class QuantityFigures(BaseModel):
    """How values compare with reference values. Errors are predicted less reference.

    `rmse` is RMSECV in validation and RMSEP on a test set, and `sep` is the same without the bias. `slope` is
    that of predicted against reference, and `rpd` the reference values' standard deviation over `sep`.
    `coverage` is the share of reference values inside their intervals. Each is None where it is undefined.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    spectra: int
    share_with_value: float | None
    rmse: float | None
    sep: float | None
    bias: float | None
    slope: float | None
    r2: float | None
    rpd: float | None
    coverage: float | None

    @property
    def no_better_than_chance(self) -> bool:
        """It explains under a fifth of the reference values' variance."""
        return (self.r2 or 0) < 0.2

    @classmethod
    def of(cls, reference: Floats, given: Values, predicted: Floats | None = None) -> Self:
        """The errors are those of the values given, unless `predicted` holds the withheld ones too."""
        predicted, known = given.value if predicted is None else predicted, np.isfinite(reference)
        both, valued = known & np.isfinite(predicted), known & np.isfinite(given.value)
        truth, errors, count = reference[both], (predicted - reference)[both], both.sum()
        with np.errstate(all="ignore"):
            bias, centred = errors.sum() / count, truth - truth.sum() / count
            spread = centred @ centred if len(np.unique(truth)) > 1 else np.nan
            sep = np.sqrt(((errors - bias) ** 2).sum() / max(count - 1, 0))
            figures = {
                "share_with_value": valued.sum() / known.sum(),
                "rmse": np.sqrt(errors @ errors / count),
                "sep": sep,
                "bias": bias,
                "slope": 1 + centred @ errors / spread,
                "r2": 1 - errors @ errors / spread,
                "rpd": np.sqrt(spread / (count - 1)) / sep,
                "coverage": ((given.low <= reference) & (reference <= given.high)).sum() / valued.sum(),
            }
        return cls(spectra=known.sum(), **{k: v if np.isfinite(v) else None for k, v in figures.items()})


class Quantity(BaseModel):
    """`low` and `high` are the range of the reference values, of that many `samples`."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    name: str
    unit: str | None
    low: float
    high: float
    samples: int
    validation: QuantityFigures


class OutputEntry(BaseModel):
    """One thing that the model reports. The outputs take the projection's features in their order.

    The first has the kind `classes`, and then one of the kind `quantity` follows for each of `quantities`.
    """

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
        return f"{name} ({label and f'{label}, '}{self.distance:,.0f} times the usual distance)"


class Effect(BaseModel):
    """What a model says of the standards' spectra from the new instrument.

    The reference is the known class or value, or else the answer for the first instrument's spectrum.
    `share_agreeing` goes by the nearest class, where the reference is clear. `errors` are root mean squares.
    Both include unknown spectra.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    share_answered: float
    share_labelled: float | None
    share_agreeing: float | None
    errors: dict[str, float]


class Transfer(BaseModel):
    """How a model was moved. `parent` is the SHA-256 of the file that it was moved from.

    `after` comes from transfers that did not see the standard. `methods` weights those of each step.
    `left_out` names the standards that were unusable or doubtful, or lacked a partner or a reference.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    parent: str
    standards: list[str]
    left_out: list[str]
    paired: bool
    methods: dict[str, float]
    before: Effect
    after: Effect


class Manifest(BaseModel):
    """`notes` say how the recipe was adapted to the data; `validation` comes from grouped folds.

    A model of quantities alone has no `classes`, and only its `quantities` have a `validation`.

    `camera` says how the training spectra were taken from images, if they were.
    """

    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    outputs: Annotated[list[OutputEntry], Field(min_length=1)]
    recipe: dict[str, JsonValue]
    notes: list[str]
    classes: Annotated[list[str], Field(max_length=MAX_CLASSES)]
    quantities: Annotated[list[Quantity], Field(max_length=MAX_QUANTITIES)] = []
    x_unit: XUnit | None
    y_unit: YUnit | None
    simulated: bool
    spectra: int
    samples: int
    validation: Figures | None
    outliers: list[Outlier] = []
    transfer: Transfer | None = None
    camera: dict[str, bool | float | str | None] = {}
    no_better_than_chance: bool = False
    # Version 1 did not record these. The time is ISO 8601, in UTC.
    trained_at: str | None = None
    trained_by: str | None = None
    specsort_version: str | None = None
