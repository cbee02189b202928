"""From labelled spectra and a recipe to a validated, frozen model."""

import os
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from specsort_models.assessment.labelled_answers import LabelledAnswers
from specsort_models.model.model import Model
from specsort_models.model.probes import MAX_PROBES, Probes
from specsort_models.progress import Progress
from specsort_models.recipes import Recipe, load_recipe
from specsort_models.runtime.manifest import Manifest, OutputEntry
from specsort_models.spectra import Spectra
from specsort_models.training.class_profiles import profile_classes
from specsort_models.training.dataset import Dataset
from specsort_models.training.pipeline import Pipeline
from specsort_models.training.validation import CrossValidation, Validation


@dataclass(frozen=True, eq=False)
class Training:
    """A model, with all that a report may want to know about its making."""

    model: Model
    data: Dataset
    pipeline: Pipeline
    validation: Validation

    @property
    def answers(self) -> LabelledAnswers:
        """Those of the validation."""
        data = self.data
        return LabelledAnswers(
            data.spectra, data.truth, data.groups, self.validation.result, self.validation.scores
        )


def train(
    spectra: Spectra,
    recipe: Recipe | str | os.PathLike[str] | None = None,
    *,
    seed: int = 0,
    progress: Progress | None = None,
    executor: Executor | None = None,
) -> Model:
    """Fit a recipe, validate it with replicates kept together, and freeze it.

    Args:
        spectra: with labels, and with sample ids wherever a sample was scanned more than once.
        recipe: a built-in name, the path of a TOML file, or a `Recipe`. By default `auto`, or
            `pixels` for thousands of spectra from very few samples.
        seed: decides the folds and every random draw.
        progress: called as `progress(done, total, what)`; it may raise to cancel.
        executor: runs the final fit and the validation folds. The model is the same with or without one.
    """
    return fit(spectra, recipe, seed=seed, progress=progress, executor=executor).model


def fit(
    spectra: Spectra,
    recipe: Recipe | str | os.PathLike[str] | None = None,
    *,
    seed: int = 0,
    progress: Progress | None = None,
    executor: Executor | None = None,
) -> Training:
    """`train`, keeping the plain pipeline and each spectrum's validation result."""
    data = Dataset.of(spectra)
    recipe = load_recipe(_default_recipe(data) if recipe is None else recipe)
    with data.fitting_threads():
        return _fit(spectra, data, recipe, seed, progress, executor)


def _default_recipe(data: Dataset) -> str:
    """`auto` tunes on held-out samples, and is overconfident with a camera's pixels of only a few objects."""
    samples = np.bincount(np.unique([data.truth, data.groups], axis=1)[0])
    return "pixels" if samples.min() < 5 and len(data.truth) >= max(1000, 100 * samples.sum()) else "auto"


def _fit(
    spectra: Spectra,
    data: Dataset,
    recipe: Recipe,
    seed: int,
    progress: Progress | None,
    executor: Executor | None,
) -> Training:
    crossing = CrossValidation(data, recipe, seed)
    total, report = len(crossing.folds) + 1, progress or (lambda *_: None)
    report(0, total, "Fitting")
    with closing(crossing.fits(executor, whole=True)) as fits:
        pipeline, uncalibrated = next(fits)
        report(1, total, "Validating")
        validation = crossing.run(fits, lambda done: report(done + 1, total, "Validating"))
    frozen = crossing.calibrate(uncalibrated, validation.scores, validation.distances, np.arange(len(data)))
    manifest = Manifest(
        outputs=[
            OutputEntry(kind="classes", head=frozen.head.kind(), features=len(frozen.projection.offset))
        ],
        recipe=recipe.model_dump(),
        notes=pipeline.notes,
        classes=data.classes,
        x_unit=spectra.x_unit,
        y_unit=spectra.y_unit,
        simulated=spectra.simulated,
        spectra=len(data),
        samples=len(np.unique(data.groups)),
        validation=validation.figures,
        camera=_camera_facts(spectra),
    )
    profiles = profile_classes(frozen, data, float(validation.distances[0].mean()))
    probes = Probes.of(frozen, data.y[np.linspace(0, len(data) - 1, MAX_PROBES).astype(int)])
    return Training(Model(manifest, frozen, profiles, probes), data, pipeline, validation)


def _camera_facts(spectra: Spectra) -> dict[str, bool | float | str | None]:
    facts = spectra.metadata[0].get("camera")
    if not isinstance(facts, dict):
        return {}
    return {str(key): value for key, value in facts.items() if isinstance(value, int | float | str | None)}
