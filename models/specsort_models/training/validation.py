"""Grouped cross-validation: the source of a model's figures, its temperatures and its limits."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from specsort_models.progress import Progress
from specsort_models.recipes import Recipe
from specsort_models.runtime.classification import Classification
from specsort_models.runtime.conformity import Conformity
from specsort_models.runtime.frozen import AnswerArrays, Axis, Frozen
from specsort_models.runtime.gate import Gate
from specsort_models.runtime.head import Head
from specsort_models.runtime.manifest import Figures
from specsort_models.runtime.outputs import ClassOutput, Decision
from specsort_models.runtime.part import Ints
from specsort_models.runtime.projection import Projection
from specsort_models.training.confidence import pair_temperatures
from specsort_models.training.conformity import fit_class_space, with_limits, with_own_limits
from specsort_models.training.dataset import Dataset, samples_per_class
from specsort_models.training.folding import freeze
from specsort_models.training.gate import GateDesign, guarding, with_threshold
from specsort_models.training.pipeline import Pipeline, kept_points
from specsort_models.units import Floats

# From this many samples on, five folds estimate as well as ten.
_MANY_SAMPLES = 400


class HeldOut(NamedTuple):
    """What models that never saw a spectrum's sample measured of it, with the spectrum as the last axis."""

    scores: Floats
    gate_distances: Floats
    class_squares: Floats

    def of(self, rows: Ints) -> "HeldOut":
        return HeldOut(*(values[..., rows] for values in self))


@dataclass(frozen=True, eq=False)
class Validation:
    """Each spectrum as judged by a model, gate and calibration that never saw its sample.

    Attributes:
        folds: each fold's finished model, and the rows that it was tested on.
    """

    truth: Ints
    result: Classification
    figures: Figures
    held_out: HeldOut
    folds: list[tuple[Frozen, Ints]]

    @property
    def scores(self) -> Floats:
        return self.held_out.scores


class Uncalibrated(NamedTuple):
    """A fitted model that still lacks its temperatures and limits."""

    gate: Gate
    projection: Projection
    head: Head
    class_space: Conformity


Fitted = tuple[Pipeline, Uncalibrated]


class CrossValidation:
    """The folds of one data set, and the fitting of a recipe on any of them."""

    def __init__(self, data: Dataset, recipe: Recipe, seed: int) -> None:
        self.data, self.recipe, self.seed = data, recipe, seed
        self.kept = kept_points(recipe, data.x)
        cropped, self._axis = data.cropped(self.kept), Axis(data.x, self.kept)
        self.folds = data.folds(5 if len(np.unique(data.groups)) >= _MANY_SAMPLES else 10, seed)
        self._design = GateDesign(cropped, self.folds)

    def fits(self, executor: Executor | None, whole: bool = False) -> Generator[Fitted, None, None]:
        """A fit for each fold; with `whole`, one of all the data comes first. Closing cancels the rest."""
        parts = [None] * whole + [train for train, _ in self.folds]
        yield from executor.map(self.fit, parts) if executor else map(self.fit, parts)

    def fit(self, rows: Ints | None) -> Fitted:
        data = self.data if rows is None else self.data[rows]
        pipeline = Pipeline.fit(self.recipe, data, self.seed)
        cropped = data.cropped(self.kept)
        gate = self._design.fit(cropped)
        projection, head = freeze(pipeline.steps, gate.slope)
        return pipeline, Uncalibrated(guarding(gate, projection), projection, head, fit_class_space(cropped))

    def calibrate(self, model: Uncalibrated, held_out: HeldOut, rows: Ints) -> Frozen:
        """Finish a model with what was measured of `rows` out of fold."""
        (scores, gate_distances, class_squares), recipe = held_out.of(rows), self.recipe
        truth = self.data.truth[rows]
        samples = samples_per_class(truth, self.data.groups[rows])
        decision = Decision(
            pair_temperatures(scores, truth, samples, recipe.min_confidence), recipe.min_confidence
        )
        if (limits := model.head.class_limits()) is None:
            conformity = with_limits(model.class_space, class_squares, truth, samples, recipe.class_reject)
        else:
            conformity = with_own_limits(limits)
        gate = with_threshold(model.gate, gate_distances, recipe.false_reject)
        return Frozen(self._axis, gate, model.projection, ClassOutput(model.head, decision, conformity))

    def run(self, fits: Iterator[Fitted], report: Callable[[int], object]) -> Validation:
        """`report` gets the number of folds done."""
        data, classes, models = self.data, len(self.data.classes), []
        held_out = HeldOut(*(np.empty((*shape, len(data))) for shape in [(classes,), (2,), (2, classes)]))
        for (_, model), (_, test) in zip(fits, self.folds, strict=True):
            plain = ClassOutput(model.head, Decision(np.ones((classes, classes)), 0.0))
            y = data.y[np.ix_(test, self.kept)]
            held_out.scores[:, test] = Frozen(self._axis, model.gate, model.projection, plain).scores(y)
            held_out.gate_distances[:, test] = model.gate.distances(y)
            held_out.class_squares[..., test] = model.class_space.squared_distances(y)
            models.append(model)
            report(len(models))
        folds = [
            (self.calibrate(model, held_out, train), test)
            for model, (train, test) in zip(models, self.folds, strict=True)
        ]
        order = np.argsort(np.concatenate([test for _, test in folds]))
        answers = AnswerArrays.join([frozen.answer(data.y[test]) for frozen, test in folds], order)
        result = Classification(data.classes, answers, folds[0][0].fit)
        return Validation(data.truth, result, Figures.of(data.classes, data.truth, result), held_out, folds)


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
