"""From labelled spectra and a recipe to a validated, frozen model."""

import os
import warnings
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib import metadata

import numpy as np
from pydantic import JsonValue

from specsort_models.assessment.labelled_answers import LabelledAnswers
from specsort_models.errors import OutlierWarning
from specsort_models.model.fingerprints import Fingerprints
from specsort_models.model.model import Model
from specsort_models.model.probes import MAX_PROBES, Probes
from specsort_models.model.provenance import Origin, sources_of
from specsort_models.progress import Progress
from specsort_models.recipes import Recipe, load_recipe
from specsort_models.recipes.variants import with_values
from specsort_models.runtime.classification import Classification
from specsort_models.runtime.frozen import Frozen
from specsort_models.runtime.manifest import Manifest, Outlier, OutputEntry
from specsort_models.spectra import Spectra, as_spectra
from specsort_models.training.class_profiles import profile_classes
from specsort_models.training.dataset import Dataset, samples_per_class
from specsort_models.training.outliers import without_outliers
from specsort_models.training.pipeline import Pipeline, kept_points
from specsort_models.training.provenance import apply_exclusions, current_user, record
from specsort_models.training.validation import CrossValidation, Validation
from specsort_models.units import Floats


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
        return _answers(self.data, self.validation)


def train(
    spectra: Spectra,
    recipe: Recipe | str | os.PathLike[str] | None = None,
    *,
    labels: Iterable[object] | None = None,
    samples: Iterable[object] | None = None,
    exclude: Mapping[str, str] | None = None,
    origin: Origin | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    executor: Executor | None = None,
    **settings: JsonValue,
) -> Model:
    """Fit a recipe, validate it with replicates kept together, and freeze it.

    One class is enough. Gross outliers are left out, each with an `OutlierWarning`.

    Args:
        spectra: `Spectra` or a pandas frame, with labels. Replicates should share a sample id.
        recipe: a built-in name, the path of a TOML file, or a `Recipe`. By default `auto`, or
            `pixels` for thousands of spectra from very few samples.
        labels, samples: in place of the spectra's own; for a frame, also the name of a column.
        exclude: the samples to leave out, each with its reason.
        origin: who trains, and from what, for the record.
        seed: decides the folds and every random draw.
        progress: called as `progress(done, total, what)`; it may raise to cancel.
        executor: runs the final fit and the validation folds. The model is the same with or without one.
        settings: changes to the recipe, such as `min_confidence=0.9`, `method="GK"` or `PCA__n_components=8`.
    """
    model = fit(
        spectra,
        recipe,
        labels=labels,
        samples=samples,
        exclude=exclude,
        origin=origin,
        seed=seed,
        progress=progress,
        executor=executor,
        **settings,
    ).model
    for outlier in model.manifest.outliers:
        warnings.warn(f"Left out as a gross outlier: {outlier}.", OutlierWarning, stacklevel=2)
    return model


def fit(
    spectra: Spectra,
    recipe: Recipe | str | os.PathLike[str] | None = None,
    *,
    labels: Iterable[object] | None = None,
    samples: Iterable[object] | None = None,
    exclude: Mapping[str, str] | None = None,
    origin: Origin | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    executor: Executor | None = None,
    **settings: JsonValue,
) -> Training:
    """`train`, keeping the plain pipeline and each spectrum's validation result."""
    spectra, origin = as_spectra(spectra, labels=labels, samples=samples), origin or Origin()
    rows, exclusions = apply_exclusions(spectra, exclude or {})
    rows = np.setdiff1d(rows, origin.omitted)
    origin = Origin(
        origin.trained_by or current_user(),
        origin.sources or sources_of(spectra),
        [*origin.exclusions, *exclusions],
    )
    data = Dataset.of(spectra, rows)
    recipe = load_recipe(_default_recipe(data) if recipe is None else recipe)
    recipe = with_values(recipe, {name.replace("__", "."): value for name, value in settings.items()})
    with data.fitting_threads():
        return _fit(data, recipe, origin, seed, progress, executor)


def _default_recipe(data: Dataset) -> str:
    """`auto` tunes on held-out samples, and is overconfident with a camera's pixels of only a few objects."""
    samples = samples_per_class(data.truth, data.groups)
    return "pixels" if samples.min() < 5 and len(data.truth) >= max(1000, 100 * samples.sum()) else "auto"


def _fit(
    data: Dataset,
    recipe: Recipe,
    origin: Origin,
    seed: int,
    progress: Progress | None,
    executor: Executor | None,
) -> Training:
    everything = data
    data, outliers = without_outliers(data, kept_points(recipe, data.x))
    spectra, recipe = data.spectra, recipe.for_classes(len(data.classes))
    crossing = CrossValidation(data, recipe, seed)
    total, report = len(crossing.folds) + 1, progress or (lambda *_: None)
    report(0, total, "Fitting")
    with closing(crossing.fits(executor, whole=True)) as fits:
        pipeline, uncalibrated = next(fits)
        report(1, total, "Validating")
        validation = crossing.run(fits, lambda done: report(done + 1, total, "Validating"))
    frozen = crossing.calibrate(uncalibrated, validation.held_out, np.arange(len(data)))
    features = len(frozen.projection.offset)
    outliers = [_described(each, frozen, everything) for each in outliers]
    manifest = Manifest(
        outputs=[OutputEntry(kind="classes", head=frozen.head.kind(), features=features, test_of_fit=True)],
        recipe=recipe.model_dump(),
        notes=[*data.notes, *pipeline.notes],
        classes=data.classes,
        x_unit=spectra.x_unit,
        y_unit=spectra.y_unit,
        simulated=spectra.simulated,
        spectra=len(data),
        samples=len(np.unique(data.groups)),
        validation=validation.figures,
        outliers=outliers,
        camera=_camera_facts(spectra),
        no_better_than_chance=_answers(data, validation).no_better_than_chance,
        trained_at=datetime.now(UTC).isoformat(timespec="seconds"),
        trained_by=origin.trained_by,
        specsort_version=metadata.version("specsort"),
    )
    profiles = profile_classes(frozen, data, float(validation.held_out.gate_distances[0].mean()))
    provenance = record(data, origin.sources or [], origin.exclusions, outliers)
    fingerprints = Fingerprints.of(data.y.take(frozen.kept, axis=1))
    model = Model(manifest, frozen, profiles, Probes.of(frozen, _mixtures(data)), provenance, fingerprints)
    return Training(model, data, pipeline, validation)


def _answers(data: Dataset, validation: Validation) -> LabelledAnswers:
    return LabelledAnswers(
        data.spectra, data.truth, data.groups, validation.result, validation.scores, data.numbers
    )


def _mixtures(data: Dataset) -> Floats:
    """Probes that are like the classes, and give no training spectrum away."""
    classes = np.linspace(0, len(data.classes) - 1, MAX_PROBES).round()
    weights = np.random.default_rng(0).uniform(1, 3, (MAX_PROBES, len(data))) * (
        data.truth == classes[:, None]
    )
    with np.errstate(all="ignore"):  # points that a Crop leaves out may hold anything
        return np.asarray(weights / weights.sum(axis=1, keepdims=True) @ data.y)


def _described(outlier: Outlier, frozen: Frozen, data: Dataset) -> Outlier:
    """With its number in the user's data, and any other class that the model takes it for."""
    row = outlier.spectrum - 1
    [label] = Classification(data.classes, frozen.answer(data.y[[row]])).label
    like = None if label == outlier.label else label
    return outlier.model_copy(update={"spectrum": int(data.numbers[row]), "like": like})


def _camera_facts(spectra: Spectra) -> dict[str, bool | float | str | None]:
    facts = spectra.metadata[0].get("camera")
    if not isinstance(facts, dict):
        return {}
    return {str(key): value for key, value in facts.items() if isinstance(value, int | float | str | None)}
