"""From labelled spectra and a recipe to a validated, frozen model."""

import os
import warnings
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from importlib import metadata

import numpy as np
from pydantic import JsonValue

from specsort_models.assessment.labelled_answers import LabelledAnswers
from specsort_models.assessment.predictions import Predictions
from specsort_models.assessment.uncertainty import samples_per_class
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
from specsort_models.runtime.manifest import Manifest, Outlier, OutputEntry, Quantity
from specsort_models.spectra import References, Spectra, as_spectra
from specsort_models.training.class_profiles import profile_classes
from specsort_models.training.dataset import Dataset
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

    @cached_property
    def quantities(self) -> list[Predictions]:
        """Those of the validation."""
        data, validation = self.data, self.validation
        return [
            Predictions(
                each, data.spectra, validation.values[each.name], predicted, data.groups, data.numbers
            )
            for each, predicted in zip(
                self.model.manifest.quantities, validation.held_out.values, strict=True
            )
        ]


def train(
    spectra: Spectra,
    recipe: Recipe | str | os.PathLike[str] | None = None,
    *,
    labels: Iterable[object] | None = None,
    samples: Iterable[object] | None = None,
    quantities: References | None = None,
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
        spectra: `Spectra` or a pandas frame, with labels, quantities or both. Replicates share an id.
        recipe: a built-in name, the path of a TOML file, or a `Recipe`. By default `auto` or `pixels`.
        labels, samples, quantities: in place of the spectra's own; for a frame, also the names of columns.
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
        quantities=quantities,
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
    quantities: References | None = None,
    exclude: Mapping[str, str] | None = None,
    origin: Origin | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    executor: Executor | None = None,
    **settings: JsonValue,
) -> Training:
    """`train`, keeping the plain pipeline and each spectrum's validation result."""
    spectra, origin = (
        as_spectra(spectra, labels=labels, samples=samples, quantities=quantities),
        origin or Origin(),
    )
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
    return (
        "pixels"
        if data.named_classes and samples.min() < 5 and len(data.truth) >= max(1000, 100 * samples.sum())
        else "auto"
    )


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
    spectra = data.spectra
    if not spectra.quantities and recipe.serves_classes:
        recipe = recipe.for_classes(len(data.classes))
    crossing = CrossValidation(data, recipe, seed)
    total, report = len(crossing.folds) + 1, progress or (lambda *_: None)
    report(0, total, "Fitting")
    with closing(crossing.fits(executor, whole=True)) as fits:
        pipeline, uncalibrated = next(fits)
        report(1, total, "Validating")
        validation = crossing.run(fits, lambda done: report(done + 1, total, "Validating"))
    frozen = crossing.calibrate(uncalibrated, validation.held_out, np.arange(len(data)))
    quantities = [_quantity(name, data, validation) for name in spectra.quantities]
    outliers = [_described(each, frozen, everything) for each in outliers]
    manifest = Manifest(
        outputs=_outputs(frozen),
        recipe=recipe.model_dump(),
        notes=[*data.notes, *pipeline.notes],
        classes=data.named_classes,
        quantities=quantities,
        x_unit=spectra.x_unit,
        y_unit=spectra.y_unit,
        simulated=spectra.simulated,
        spectra=len(data),
        samples=len(np.unique(data.groups)),
        validation=validation.figures if data.named_classes else None,
        outliers=outliers,
        camera=_camera_facts(spectra),
        no_better_than_chance=_answers(data, validation).no_better_than_chance
        if data.named_classes
        else all(each.validation.no_better_than_chance for each in quantities),
        trained_at=datetime.now(UTC).isoformat(timespec="seconds"),
        trained_by=origin.trained_by,
        specsort_version=metadata.version("specsort"),
    )
    profiles = profile_classes(frozen, data, float(validation.held_out.gate_distances[0].mean()))
    provenance = record(data, origin.sources or [], origin.exclusions, outliers)
    fingerprints = Fingerprints.of(data.y.take(frozen.kept, axis=1))
    model = Model(manifest, frozen, profiles, Probes.of(frozen, _mixtures(data)), provenance, fingerprints)
    return Training(model, data, pipeline, validation)


def _outputs(frozen: Frozen) -> list[OutputEntry]:
    rest = [OutputEntry(kind="quantity", head=q.head.kind(), features=q.features) for q in frozen.quantities]
    features, tested = int(frozen.ends[0]), frozen.classes.conformity
    return [
        OutputEntry(kind="classes", head=frozen.head.kind(), features=features, test_of_fit=bool(tested)),
        *rest,
    ]


def _quantity(name: str, data: Dataset, validation: Validation) -> Quantity:
    values = data.spectra.quantities[name]
    return Quantity(
        name=name,
        unit=data.spectra.quantity_units.get(name),
        low=np.nanmin(values),
        high=np.nanmax(values),
        samples=len(np.unique(data.groups[np.isfinite(values)])),
        validation=validation.quantities[name],
    )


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
