"""Ranking recipes on the grouped folds that training would use."""

import math
import os
import time
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from pydantic import JsonValue

from specsort_models.assessment.uncertainty import sample_credits, trails
from specsort_models.errors import DataError, LimitError, RecipeError
from specsort_models.fuzzy.base import FuzzyClustering
from specsort_models.recipes import Recipe, builtin_recipes, load_recipe
from specsort_models.recipes.variants import Sweeps, combinations, with_values
from specsort_models.spectra import Spectra
from specsort_models.training import Dataset, Progress, validate
from specsort_models.training.outliers import without_outliers
from specsort_models.training.pipeline import kept_points
from specsort_models.training.validation import CrossValidation, Validation, suits
from specsort_models.units import Floats

MAX_ENTRIES = 500


@dataclass
class Entry:
    """One recipe with one set of swept values. Shares run from 0 to 1, and are means over the repeats.

    Attributes:
        precision: the share of `classified` spectra whose label is right.
        behind_best: whether it trails the first entry by more than two standard errors, paired by sample.
        iterations, converged: of a clustering method, on all the data.
        quantities: the figures of each quantity, from the first split.
        seconds: for one fit on all the data.
        error: why the recipe could not be trained; the figures are then None.
    """

    recipe: str
    values: dict[str, JsonValue]
    balanced_accuracy: float | None = None
    accuracy: float | None = None
    share_classified: float | None = None
    precision: float | None = None
    behind_best: bool = True
    iterations: int | None = None
    converged: bool | None = None
    seconds: float | None = None
    quantities: dict[str, dict[str, float | None]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    error: str | None = None


def compare(
    spectra: Spectra,
    recipes: Sequence[Recipe | str | os.PathLike[str]] = (),
    sweeps: Sweeps | None = None,
    *,
    repeats: int = 1,
    seed: int = 0,
    progress: Progress | None = None,
    executor: Executor | None = None,
) -> list[Entry]:
    """Cross-validate recipes, best balanced accuracy first; without two classes, least error first.

    Args:
        recipes: by default, every built-in one that the sweeps apply to.
        sweeps: values to try in every combination, such as `{"m": [1.5, 2], "PCA.n_components": [5, 10]}`.
            The name `method` replaces the last step; a method skips a parameter that only its rivals take.
        repeats: the number of different splits into folds.
    """
    data = Dataset.of(spectra)
    variants = _variants(recipes, sweeps or {}, data)
    data.folds()  # Data that no recipe could validate is one error, not one for each.
    if len(data.classes) < 2 and not data.spectra.quantities:
        raise DataError("Recipes differ in how they tell classes apart, so comparing them needs two classes.")
    # As in training, outliers are judged on the points that a recipe keeps. Most recipes keep the same.
    cleaned = lru_cache(2)(lambda points: without_outliers(data, np.array(points))[0])
    report, credits = progress or (lambda *_: None), {}
    for index, (entry, recipe) in enumerate(variants):
        report(index, len(variants), entry.recipe)
        try:
            with data.fitting_threads():
                own = cleaned(tuple(kept_points(recipe, data.x).tolist()))
                credit = _measure(entry, recipe, own, range(seed, seed + repeats), executor)
            credits[index] = np.pad(credit, (0, data.groups.max() + 1 - len(credit)))
        except DataError as error:
            entry.error = str(error)
    if not credits:
        raise DataError(variants[0][0].error)
    best = max(credits.values(), key=np.sum)
    for index, credit in credits.items():
        variants[index][0].behind_best = trails(credit, best, standard_errors=2)
    totals = {index: round(credit.sum(), 12) for index, credit in credits.items()}
    ranks = {
        at: (-totals.get(at, -math.inf), -(entry.share_classified or 0))
        for at, (entry, _) in enumerate(variants)
    }
    return [variants[at][0] for at in sorted(ranks, key=ranks.__getitem__)]


def _variants(
    recipes: Sequence[Recipe | str | os.PathLike[str]], sweeps: Sweeps, data: Dataset
) -> list[tuple[Entry, Recipe]]:
    bases = [load_recipe(recipe) for recipe in recipes] or [
        each for each in builtin_recipes().values() if suits(each, data)
    ]
    if not 0 < (count := len(bases) * math.prod(map(len, sweeps.values()))) <= MAX_ENTRIES:
        raise LimitError(f"That makes {count:,} combinations; a comparison takes 1 to {MAX_ENTRIES}.")
    variants, faults = [], []
    for base in bases:
        try:
            variants += [
                (Entry(base.name, values), with_values(base, values)) for values in combinations(sweeps)
            ]
        except RecipeError as error:
            faults.append(error)
    if faults and (recipes or not variants):
        raise faults[-1]
    return variants


def _measure(entry: Entry, recipe: Recipe, data: Dataset, seeds: range, executor: Executor | None) -> Floats:
    """Fill in the entry, and return what each sample adds to the figure that ranks it."""
    runs = [validate(data, recipe, seed=seed, executor=executor) for seed in seeds]
    started = time.perf_counter()
    pipeline = CrossValidation(data, recipe, seeds[0]).pipelines(data)[0]
    entry.seconds, entry.notes = time.perf_counter() - started, [*data.notes, *pipeline.notes]
    entry.quantities = {name: figures.model_dump() for name, figures in runs[0].quantities.items()}
    if len(data.classes) < 2:
        return -_squared_errors(data, runs)
    if isinstance(last := pipeline.steps[-1], FuzzyClustering):
        entry.iterations, entry.converged = last.n_iter_, last.converged_
    right = np.array([run.result.nearest_index == data.truth for run in runs])
    labelled = np.array([run.result.verdict == "classified" for run in runs])
    credits = sample_credits(right.mean(axis=0), data.truth, data.groups)
    entry.balanced_accuracy, entry.accuracy = float(credits.sum()), float(right.mean())
    entry.share_classified = float(labelled.mean())
    entry.precision = float(right[labelled].mean()) if labelled.any() else None
    return credits


def _squared_errors(data: Dataset, runs: list[Validation]) -> Floats:
    """Each sample's share of the mean, summed over the quantities in units of their variances."""
    references = np.array(list(data.spectra.quantities.values()))
    squares = np.mean([(run.held_out.values - references) ** 2 for run in runs], axis=0)
    shares = np.nansum(squares / np.nanvar(references, axis=1, keepdims=True), axis=0)
    return np.asarray(np.bincount(data.groups, shares / len(data)))
