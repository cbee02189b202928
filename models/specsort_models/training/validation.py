"""Grouped cross-validation: the source of a model's figures, its temperatures and its limits."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from specsort_models.assessment.uncertainty import samples_per_class
from specsort_models.errors import RecipeError
from specsort_models.progress import Progress
from specsort_models.recipes import Recipe
from specsort_models.runtime.classification import Classification, Values
from specsort_models.runtime.conformity import Conformity
from specsort_models.runtime.frozen import AnswerArrays, Axis, Frozen
from specsort_models.runtime.gate import Gate
from specsort_models.runtime.head import Head
from specsort_models.runtime.manifest import Figures, QuantityFigures
from specsort_models.runtime.outputs import ClassOutput, Decision, Interval, QuantityOutput
from specsort_models.runtime.part import Ints
from specsort_models.runtime.projection import Projection
from specsort_models.training.confidence import pair_temperatures
from specsort_models.training.conformity import fit_class_space, with_limits, with_own_limits
from specsort_models.training.dataset import Dataset
from specsort_models.training.folding import freeze
from specsort_models.training.gate import GateDesign, guarding, with_threshold
from specsort_models.training.pipeline import Pipeline, Start, kept_points, shared_start
from specsort_models.training.quantities import fit_interval
from specsort_models.units import Floats

# From this many samples on, five folds estimate as well as ten.
_MANY_SAMPLES = 400
_NO_INTERVAL = Interval(np.arange(2.0), np.ones(2), 0.0)


class HeldOut(NamedTuple):
    """What models that never saw a spectrum's sample measured of it, with the spectrum as the last axis."""

    scores: Floats
    gate_distances: Floats
    class_squares: Floats
    values: Floats

    def of(self, rows: Ints) -> "HeldOut":
        return HeldOut(*(values[..., rows] for values in self))


@dataclass(frozen=True, eq=False)
class Validation:
    """Each spectrum as judged by a model, gate and calibration that never saw its sample.

    Attributes:
        quantities: their errors include those of the spectra that the gate refused.
        folds: each fold's finished model, and the rows that it was tested on.
    """

    truth: Ints
    result: Classification
    held_out: HeldOut
    folds: list[tuple[Frozen, Ints]]
    values: dict[str, Values]
    quantities: dict[str, QuantityFigures]

    @cached_property
    def figures(self) -> Figures:
        """Only for a model with classes."""
        return Figures.of(self.result.classes, self.truth, self.result)

    @property
    def scores(self) -> Floats:
        return self.held_out.scores


class Uncalibrated(NamedTuple):
    """A fitted model that still lacks its temperatures and limits."""

    gate: Gate
    projection: Projection
    head: Head
    class_space: Conformity | None
    quantities: list[QuantityOutput]


class Fitted(NamedTuple):
    """`pipeline` is that of the classes, and has no steps where there are none."""

    pipeline: Pipeline
    model: Uncalibrated


def suits(recipe: Recipe, data: Dataset) -> bool:
    """Whether the data have the kind of output that the recipe is for."""
    return bool(
        (data.named_classes and recipe.serves_classes)
        or (data.spectra.quantities and recipe.serves_quantities)
    )


class CrossValidation:
    """The folds of one data set, and the fitting of a recipe on any of them."""

    def __init__(self, data: Dataset, recipe: Recipe, seed: int) -> None:
        if not suits(recipe, data):
            kind, other = ("classes", "auto or pls") if recipe.serves_classes else ("quantities", "auto")
            raise RecipeError(
                f"The recipe {recipe.name} is for {kind}, and the spectra have none. Use {other}."
            )
        self.data, self.recipe, self.seed = data, recipe, seed
        self.kept = kept_points(recipe, data.x)
        cropped, self._axis = data.cropped(self.kept), Axis(data.x, self.kept)
        self.folds = data.folds(5 if len(np.unique(data.groups)) >= _MANY_SAMPLES else 10, seed)
        self._design = GateDesign(cropped, self.folds)

    def fits(self, executor: Executor | None, whole: bool = False) -> Generator[Fitted, None, None]:
        """A fit for each fold; with `whole`, one of all the data comes first. Closing cancels the rest."""
        parts = [None] * whole + [train for train, _ in self.folds]
        yield from executor.map(self.fit, parts) if executor else map(self.fit, parts)

    @cached_property
    def _start(self) -> Start | None:
        """Made where the folds run, so that it is not sent to other processes."""
        data = self.data
        return shared_start(self.recipe.for_classes(len(data.classes)), data) if data.named_classes else None

    def fit(self, rows: Ints | None) -> Fitted:
        data = self.data if rows is None else self.data[rows]
        start = self._start
        if start and rows is not None:
            start = start._replace(values=start.values[rows])
        pipeline, others = self.pipelines(data, start)
        cropped = data.on_points(self.kept)
        gate = self._design.fit(cropped)
        projection, [(head, _), *heads] = freeze(
            [each.steps for each in (pipeline, *others.values())], gate.slope
        )
        quantities = [
            QuantityOutput(name, data.spectra.quantity_units.get(name), features, own, _NO_INTERVAL)
            for name, (own, features) in zip(others, heads, strict=True)
        ]
        space = fit_class_space(cropped) if data.named_classes else None
        return Fitted(pipeline, Uncalibrated(guarding(gate, projection), projection, head, space, quantities))

    def pipelines(self, data: Dataset, start: Start | None = None) -> tuple[Pipeline, dict[str, Pipeline]]:
        """That of the classes, with the notes of all, and that of each quantity."""
        spectra, pipeline = data.spectra, Pipeline(data.x, self.kept, [], [])
        if data.named_classes:
            pipeline = Pipeline.fit(self.recipe.for_classes(len(data.classes)), data, self.seed, start=start)
        recipe = self.recipe.for_quantities()
        others = {
            name: Pipeline.fit(recipe, data.with_value(name), self.seed, name) for name in spectra.quantities
        }
        pipeline.notes.extend(f"For {name}: {note}" for name, each in others.items() for note in each.notes)
        return pipeline, others

    def calibrate(self, model: Uncalibrated, held_out: HeldOut, rows: Ints) -> Frozen:
        """Finish a model with what was measured of `rows` out of fold."""
        (scores, gate_distances, class_squares, values), recipe = held_out.of(rows), self.recipe
        truth = self.data.truth[rows]
        samples = samples_per_class(truth, self.data.groups[rows])
        decision = Decision(
            pair_temperatures(scores, truth, samples, recipe.min_confidence), recipe.min_confidence
        )
        if model.class_space is None:
            conformity = None
        elif (limits := model.head.class_limits()) is None:
            conformity = with_limits(model.class_space, class_squares, truth, samples, recipe.class_reject)
        else:
            conformity = with_own_limits(limits)
        gate = with_threshold(model.gate, gate_distances, recipe.false_reject)
        references, groups = self.data.spectra.quantities, self.data.groups[rows]
        quantities = [
            replace(each, interval=fit_interval(predicted, references[each.name][rows], groups))
            for each, predicted in zip(model.quantities, values, strict=True)
        ]
        return Frozen(
            self._axis, gate, model.projection, ClassOutput(model.head, decision, conformity), quantities
        )

    def run(self, fits: Iterator[Fitted], report: Callable[[int], object]) -> Validation:
        """`report` gets the number of folds done."""
        data, classes, models = self.data, len(self.data.classes), []
        references, on_points = data.spectra.quantities, data.on_points(self.kept).y
        shapes = (classes,), (2,), (2, classes), (len(references),)
        held_out = HeldOut(*(np.zeros((*shape, len(data))) for shape in shapes))
        for (_, model), (_, test) in zip(fits, self.folds, strict=True):
            plain = ClassOutput(model.head, Decision(np.ones((classes, classes)), 0.0))
            y = on_points[test]
            frozen = Frozen(self._axis, model.gate, model.projection, plain, model.quantities)
            held_out.scores[:, test] = frozen.scores(y)
            if references:
                held_out.values[:, test] = frozen.answer(y).values
            held_out.gate_distances[:, test] = model.gate.distances(y)
            if model.class_space:
                held_out.class_squares[..., test] = model.class_space.squared_distances(y)
            models.append(model)
            report(len(models))
        folds = [
            (self.calibrate(model, held_out, train), test)
            for model, (train, test) in zip(models, self.folds, strict=True)
        ]
        order = np.argsort(np.concatenate([test for _, test in folds]))
        answers = AnswerArrays.join([frozen.answer(data.y[test]) for frozen, test in folds], order)
        result = Classification(data.named_classes, answers, folds[0][0].classes.conformity)
        values = (
            _joined([_values(frozen, data.y[test]) for frozen, test in folds], order) if references else {}
        )
        figures = {
            name: QuantityFigures.of(references[name], values[name], predicted)
            for name, predicted in zip(references, held_out.values, strict=True)
        }
        return Validation(data.truth, result, held_out, folds, values, figures)


def _values(frozen: Frozen, y: Floats) -> dict[str, Values]:
    return Classification([], frozen.answer(y), outputs=frozen.quantities).quantities


def _joined(parts: list[dict[str, Values]], order: Ints) -> dict[str, Values]:
    """Each fold has its own intervals, so one `Classification` cannot give them all."""
    columns = {name: zip(*(part[name][:-1] for part in parts), strict=True) for name in parts[0]}
    return {
        name: Values._make([*(np.concatenate(column)[order] for column in columns[name]), first.unit])
        for name, first in parts[0].items()
    }


def validate(
    data: Dataset,
    recipe: Recipe,
    *,
    seed: int = 0,
    progress: Progress | None = None,
    executor: Executor | None = None,
) -> Validation:
    """Cross-validate a recipe. The folds depend on the data and the seed alone, so recipes compare."""
    crossing = CrossValidation(data, recipe, seed)
    total = len(crossing.folds)
    with closing(crossing.fits(executor)) as fits:
        return crossing.run(fits, lambda done: progress and progress(done, total, "Validating"))
