"""Checks of a finished training that need further fits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from specsort_models.assessment.foreign import Untrained
from specsort_models.assessment.uncertainty import sample_credits, trails
from specsort_models.diagnostics.quantities import validation_warnings
from specsort_models.diagnostics.substitutes import Blend, blends, left_out
from specsort_models.diagnostics.warnings import (
    Doubt,
    doubtful_labels,
    general_warnings,
    outliers,
    ungrouped_replicates,
)
from specsort_models.errors import DataError
from specsort_models.fuzzy.base import FuzzyClustering
from specsort_models.recipes import Recipe, Step, load_recipe
from specsort_models.runtime.manifest import Figures
from specsort_models.training import Dataset, Progress, Training, validate
from specsort_models.training.validation import Validation

_CLASSES_TRIED = 16


@dataclass(frozen=True)
class Diagnosis:
    """Attributes:
    baseline: the nearest class mean on the same folds, unless that is the model itself.
    left_out: what becomes of each class when the model does not know it.
    blends: how much of a close class costs each class its label.
    doubts: the samples whose labels may be wrong, the surest first.
    """

    warnings: list[str]
    baseline: Figures | None
    left_out: dict[str, Untrained]
    blends: list[Blend]
    doubts: list[Doubt]


def diagnose(training: Training, seed: int = 0, progress: Progress | None = None) -> Diagnosis:
    """`seed` is the one that the model was trained with."""
    report = progress or (lambda *_: None)
    about_values = [warning for each in training.quantities for warning in validation_warnings(each)]
    if not training.model.classes:
        corrected = training.model.frozen.gate.corrected(training.data.y[:, training.pipeline.kept])
        repeats = ungrouped_replicates(training.answers, corrected)
        return Diagnosis(
            [*outliers(training.model.manifest.outliers), *repeats, *about_values], None, {}, [], []
        )
    recipe, outcome = (
        Recipe.model_validate(training.model.manifest.recipe).for_classes(len(training.model.classes)),
        training.answers,
    )
    data, last = training.data.cropped(training.pipeline.kept), training.pipeline.steps[-1]
    clustering = isinstance(last, FuzzyClustering)
    tried = np.unique(np.linspace(0, len(data.classes) - 1, _CLASSES_TRIED).round().astype(int))
    report(0, len(tried) + 1, "Checking")
    with data.fitting_threads():
        baseline = _baseline(training.data, recipe, clustering, seed)
        fates, blended = {}, []
        for done, index in enumerate(tried if len(data.classes) > 1 else [], 1):
            report(done, len(tried) + 1, "Checking")
            blended += blends(training, index, seed)
            if fate := left_out(training, data, index, recipe, seed):
                fates[data.classes[index]] = fate
    warnings = [
        *outliers(training.model.manifest.outliers),
        *ungrouped_replicates(outcome, data.y),
        *general_warnings(outcome),
        *(_trailing(training, baseline, clustering) if baseline else []),
        *(last.warnings_ if clustering else []),
        *about_values,
    ]
    return Diagnosis(
        warnings, baseline.figures if baseline else None, fates, blended, doubtful_labels(outcome)
    )


def _baseline(data: Dataset, recipe: Recipe, clustering: bool, seed: int) -> Validation | None:
    """A clustering recipe meets the nearest mean of its own features, and any other that of `pca-lda`."""
    if recipe.steps[-1].method == "NearestMean" or len(data.classes) < 2:
        return None
    crop = [step for step in recipe.steps if step.method == "Crop"]
    steps = (
        [*recipe.steps[:-1], Step(method="NearestMean")]
        if clustering
        else crop + load_recipe("pca-lda").steps
    )
    try:
        labelled = replace(data, spectra=data.spectra.replace(quantities=None))
        return validate(labelled, Recipe(steps=steps, adapt=True), seed=seed)
    except DataError:
        return None


def _trailing(training: Training, baseline: Validation, clustering: bool) -> Iterator[str]:
    """A gap of a sample or two is the luck of the split, and no reason to change the recipe."""
    data = training.data
    ours, theirs = (
        sample_credits(run.result.nearest_index == data.truth, data.truth, data.groups)
        for run in (training.validation, baseline)
    )
    if theirs.sum() - ours.sum() > 0.01 and trails(ours, theirs, standard_errors=1.5):
        instead = "NearestMean as the last step" if clustering else "the recipe pca-lda"
        yield (
            "This recipe trails the nearest class mean on the same folds, with a balanced accuracy of "
            f"{ours.sum():.1%} against {theirs.sum():.1%}. Try {instead}."
        )
