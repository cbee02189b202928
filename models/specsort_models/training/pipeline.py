"""A recipe's steps fitted as plain scikit-learn estimators."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from inspect import signature
from itertools import takewhile
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from specsort_models.catalogue import estimator
from specsort_models.errors import RecipeError
from specsort_models.preprocessing.crop import Crop
from specsort_models.preprocessing.msc import MSC
from specsort_models.recipes import Recipe, Step
from specsort_models.runtime.part import Ints
from specsort_models.training.dataset import Dataset
from specsort_models.units import Floats

# They treat each spectrum by itself, and learn nothing from the others.
_UNLEARNING = ("SNV", "SavitzkyGolay", "Detrend")


class Start(NamedTuple):
    """The first fitted steps of a pipeline, their notes, and what they make of the spectra."""

    steps: list[Any]
    notes: list[str]
    values: Floats


@dataclass(frozen=True, eq=False)
class Pipeline:
    """Attributes:
    x, kept: the training axis, and the indices of the points that a Crop leaves.
    steps: the fitted estimators that follow the Crop. The last one classifies, or gives a quantity.
    notes: what was adapted to the data or chosen from it, in words.
    """

    x: Floats
    kept: Ints
    steps: list[Any]
    notes: list[str]

    @classmethod
    def fit(
        cls,
        recipe: Recipe,
        data: Dataset,
        seed: int = 0,
        quantity: str | None = None,
        start: Start | None = None,
    ) -> Self:
        """Fit to the classes, or to a quantity of which every spectrum has a value."""
        target = data.truth if quantity is None else data.spectra.quantities[quantity]
        kept = kept_points(recipe, data.x)
        wanted = [step for step in recipe.steps if step.method != "Crop"]
        _check_order(recipe, wanted)
        start = start or Start([], [], data.cropped(kept).y)
        steps, notes, _ = _continued(start, recipe, wanted[len(start.steps) :], data, target, seed)
        return cls(data.x, kept, steps, notes)

    def features(self, y: Floats) -> Floats:
        """What the last step sees of spectra on the training axis."""
        return self._through(self.steps[:-1], y)

    def preprocess(self, y: Floats) -> tuple[Floats, Floats]:
        """The axis and the spectra after the steps that leave them spectra; for `auto`, its main member's."""
        steps = [*self.steps[:-1], *getattr(self.steps[-1], "preprocessing_", [])]
        spectral = [type(step).__module__.startswith("specsort_models.preprocessing") for step in steps]
        return self.x[self.kept], self._through(steps[: [*spectral, False].index(False)], y)

    def _through(self, steps: list[Any], y: Floats) -> Floats:
        values = y.take(self.kept, axis=1)
        for step in steps:
            values = step.transform(values)
        return values


def shared_start(recipe: Recipe, data: Dataset) -> Start | None:
    """The leading steps that are the same in every fold, if there are any."""
    wanted = [step for step in recipe.steps if step.method != "Crop"]
    if not (leading := list(takewhile(lambda step: step.method in _UNLEARNING, wanted))):
        return None
    start = Start([], [], data.cropped(kept_points(recipe, data.x)).y)
    return _continued(start, recipe, leading, data, data.truth, 0)


def _continued(
    start: Start, recipe: Recipe, wanted: list[Step], data: Dataset, target: ArrayLike, seed: int
) -> Start:
    steps, notes, values = [*start.steps], [*start.notes], start.values
    axis = data.x[kept_points(recipe, data.x)]
    for step in wanted:
        with _blaming(recipe, step):
            method = _build(step, random_state=seed, x_axis=axis if len(axis) == values.shape[1] else None)
            if recipe.adapt:
                notes += _adapt(method, len(values), values.shape[1], len(data.classes))
            grouping = {"groups": data.groups} if "groups" in _parameters(type(method).fit) else {}
            if isinstance(method, MSC) and not method.fit(values).suits(values):
                raise RecipeError(
                    "some spectra do not resemble the mean spectrum, as happens in mean-centred tables "
                    "and mixed materials. Use SNV, or the recipe auto."
                )
            if hasattr(method, "freeze"):
                method.fit(values, target, **grouping)
            else:
                values = method.fit_transform(values, target, **grouping)
            notes += getattr(method, "notes_", [])
        steps.append(method)
    return Start(steps, notes, values)


def kept_points(recipe: Recipe, x: Floats) -> Ints:
    """The indices of the points that the recipe's Crop leaves."""
    first, *rest = recipe.steps
    if any(step.method == "Crop" for step in rest):
        raise RecipeError(f"In the recipe {recipe.name}, Crop must be the first step, and there is only one.")
    if first.method != "Crop":
        return np.arange(len(x))
    with _blaming(recipe, first):
        crop: Crop = _build(first, x_axis=x)
        return crop.fit(x[None]).kept_


def _check_order(recipe: Recipe, steps: list[Step]) -> None:
    classifies = [hasattr(estimator(step.method), "freeze") for step in steps]
    if sum(classifies) != 1 or not classifies[-1]:
        raise RecipeError(
            f"The recipe {recipe.name} must have one classifier or clustering method, such as NearestMean, "
            "as its last step."
        )


def _build(step: Step, **context: object) -> Any:
    method = estimator(step.method)
    accepted = _parameters(method)
    settable = [name for name in accepted if name != "x_axis"]
    if unknown := [name for name in step.parameters if name not in settable]:
        raise RecipeError(f"There is no parameter {unknown[0]!r}; it takes {', '.join(settable) or 'none'}.")
    return method(**{k: v for k, v in context.items() if k in accepted} | step.parameters)


@cache
def _parameters(function: Callable[..., object]) -> list[str]:
    return sorted(signature(function).parameters)


def _adapt(method: Any, spectra: int, features: int, classes: int) -> list[str]:
    limits = method.limits(spectra, features, classes) if hasattr(method, "limits") else {}
    notes = []
    for name, most in limits.items():
        asked = getattr(method, name)
        if isinstance(asked, int) and asked > most:
            method.set_params(**{name: int(most)})
            notes.append(
                f"{type(method).__name__} {name} was lowered from {asked} to {most}, to suit "
                f"{spectra} spectra of {features} values in {classes} classes."
            )
    return notes


@contextmanager
def _blaming(recipe: Recipe, step: Step) -> Iterator[None]:
    """Parameters come from a user's file, so an estimator's complaint is a fault of the recipe."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise RecipeError(f"In the recipe {recipe.name}, step {step.method}: {error}") from error
