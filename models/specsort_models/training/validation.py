"""Grouped cross-validation: the source of a model's figures, its temperature and its gate's threshold."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from specsort_models.fitting.temperature import cautious_temperature
from specsort_models.progress import Progress
from specsort_models.recipes import Recipe
from specsort_models.runtime.classification import Classification
from specsort_models.runtime.frozen import AnswerArrays, Axis, Frozen
from specsort_models.runtime.gate import Gate
from specsort_models.runtime.head import Head
from specsort_models.runtime.manifest import Figures
from specsort_models.runtime.outputs import ClassOutput, Decision
from specsort_models.runtime.part import Ints
from specsort_models.runtime.projection import Projection
from specsort_models.training.dataset import Dataset
from specsort_models.training.folding import freeze
from specsort_models.training.gate import GateDesign, guarding, with_threshold
from specsort_models.training.pipeline import Pipeline, kept_points
from specsort_models.units import Floats

# From this many samples on, five folds estimate as well as ten.
_MANY_SAMPLES = 400


@dataclass(frozen=True, eq=False)
class Validation:
    """Each spectrum as judged by a model, gate and calibration that never saw its sample.

    Attributes:
        scores, distances: the class scores (classes, n) and the gate's Q and M (2, n) behind `result`.
    """

    truth: Ints
    result: Classification
    figures: Figures
    scores: Floats
    distances: Floats


class Uncalibrated(NamedTuple):
    """A fitted model that still lacks its temperature and threshold."""

    gate: Gate
    projection: Projection
    head: Head


Fitted = tuple[Pipeline, Uncalibrated]


class CrossValidation:
    """The folds of one data set, and the fitting of a recipe on any of them."""

    def __init__(self, data: Dataset, recipe: Recipe, seed: int) -> None:
        self.data, self.recipe, self.seed = data, recipe, seed
        self.kept = kept_points(recipe, data.x)
        cropped = data.cropped(self.kept)
        self.folds = data.folds(5 if len(np.unique(data.groups)) >= _MANY_SAMPLES else 10, seed)
        self._design = GateDesign(cropped, self.folds)

    def fits(self, executor: Executor | None, whole: bool = False) -> Generator[Fitted, None, None]:
        """A fit for each fold; with `whole`, one of all the data comes first. Closing cancels the rest."""
        parts = [None] * whole + [train for train, _ in self.folds]
        yield from executor.map(self.fit, parts) if executor else map(self.fit, parts)

    def fit(self, rows: Ints | None) -> Fitted:
        data = self.data if rows is None else self.data[rows]
        pipeline = Pipeline.fit(self.recipe, data, self.seed)
        gate = self._design.fit(data.cropped(self.kept))
        projection, head = freeze(pipeline.steps, gate.slope)
        return pipeline, Uncalibrated(guarding(gate, projection), projection, head)

    def calibrate(self, model: Uncalibrated, scores: Floats, distances: Floats, rows: Ints) -> Frozen:
        """Finish a model with the out-of-fold scores and distances of `rows`."""
        samples = len(np.unique(self.data.groups[rows]))
        temperature = cautious_temperature(scores[:, rows], self.data.truth[rows], samples)
        gate = with_threshold(model.gate, distances[:, rows], self.recipe.false_reject)
        return self._frozen(model._replace(gate=gate), temperature)

    def run(self, fits: Iterator[Fitted], report: Callable[[int], object]) -> Validation:
        """`report` gets the number of folds done."""
        data, models = self.data, []
        scores, distances = np.empty((len(data.classes), len(data))), np.empty((2, len(data)))
        for (_, model), (_, test) in zip(fits, self.folds, strict=True):
            scores[:, test] = self._frozen(model, 1.0).scores(data.y[test])
            distances[:, test] = model.gate.distances(data.y[np.ix_(test, self.kept)])
            models.append(model)
            report(len(models))
        answers = [
            self.calibrate(model, scores, distances, train).answer(data.y[test])
            for model, (train, test) in zip(models, self.folds, strict=True)
        ]
        order = np.argsort(np.concatenate([test for _, test in self.folds]))
        result = Classification(data.classes, AnswerArrays.join(answers, order))
        return Validation(data.truth, result, Figures.of(data.classes, data.truth, result), scores, distances)

    def _frozen(self, model: Uncalibrated, temperature: float) -> Frozen:
        classes = ClassOutput(model.head, Decision(temperature, self.recipe.min_confidence))
        return Frozen(Axis(self.data.x, self.kept), model.gate, model.projection, classes)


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
