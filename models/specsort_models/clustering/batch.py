"""The papers' batch mode: the spectra at hand are clustered together, so each answer depends on the rest."""

import os
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import JsonValue
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.utils import get_tags

from specsort_models.catalogue import METHODS, estimator
from specsort_models.errors import DataError, RecipeError
from specsort_models.fuzzy.base import FuzzyClustering
from specsort_models.model import Model
from specsort_models.recipes import Recipe, load_recipe
from specsort_models.recipes.variants import with_values
from specsort_models.runtime.heads.fuzzy import Fuzzy
from specsort_models.runtime.part import Ints
from specsort_models.spectra import MAX_CLASSES, Spectra
from specsort_models.training import Dataset, Pipeline


@dataclass(frozen=True)
class BatchClusters:
    """JSON-ready. Clusters are numbered from 1, and memberships are listed in their order.

    Attributes:
        fcm_iterations: of the FCM run that gave the method its start.
        clusters: `cluster`, `name` (None without a model) and `spectra` for each.
        agreement: where the spectra have labels, the share that are in their label's cluster.
        results: `sample`, `cluster`, `name`, `membership`, `reason`, and any `typicality` or `noise`.
    """

    method: str
    iterations: int
    converged: bool
    fcm_iterations: int
    clusters: list[dict[str, Any]]
    agreement: float | None
    simulated: bool
    warnings: list[str]
    results: list[dict[str, Any]]


def cluster_with_model(model: Model, spectra: Spectra, **values: JsonValue) -> BatchClusters:
    """Cluster in the model's feature space, starting from its class means, which then name the clusters.

    `values` change the model's clustering step: `method="GK"`, `m=2.5`. None changes nothing.
    """
    frozen, head = model.frozen, model.frozen.head
    if not isinstance(head, Fuzzy):
        raise RecipeError("Batch clustering needs a model whose recipe ends in clustering, such as cabbage.")
    recipe = Recipe.model_validate(model.manifest.recipe)
    step = _varied(recipe.model_copy(update={"steps": recipe.steps[-1:]}), values).steps[-1]
    y = model.align(spectra)
    result = model.classify(y)
    rows = np.flatnonzero(result.nearest_index >= 0)
    _check_size(len(rows), len(model.classes))
    features = frozen.features(y[rows]).T
    fitted = estimator(step.method)(**step.parameters | {"n_clusters": None}).fit_from(features, head.means)
    names = [model.classes[c] for c in cdist(fitted.cluster_centers_, head.means).argmin(axis=1)]
    doubtful = np.isin(result.verdict, ["unknown", "bad_scan"])
    warnings = [
        f"{count} clusters are nearest to {name}. The batch may lack one of the classes."
        for name, count in Counter(names).items()
        if count > 1
    ]
    if left_out := len(spectra) - len(rows):
        warnings.append(f"{left_out} of the spectra could not be used, and have no cluster.")
    if unknown := int(doubtful[rows].sum()):
        warnings.append(f"{unknown} of the spectra are unlike the training data, and may pull the clusters.")
    reasons = [reason if doubt else None for reason, doubt in zip(result.reason, doubtful, strict=True)]
    marked = spectra.replace(simulated=spectra.simulated or model.simulated)
    return _describe(fitted, marked, rows, list(names), reasons, warnings)


def cluster(
    spectra: Spectra,
    clusters: int,
    recipe: Recipe | str | os.PathLike[str] | None = None,
    *,
    seed: int = 0,
    **values: JsonValue,
) -> BatchClusters:
    """Cluster without a model: fit the recipe on the batch itself, less the steps that need labels.

    The default recipe is `fkhkcn`.
    """
    _check_size(len(spectra), clusters)
    chosen = _varied(load_recipe(recipe or "fkhkcn"), values | {"n_clusters": clusters})
    steps = [step for step in chosen.steps if not get_tags(estimator(step.method)()).target_tags.required]
    rows = np.arange(len(spectra))
    unlabelled = Dataset(spectra, ["batch"], np.zeros_like(rows), rows, rows + 1)
    pipeline = Pipeline.fit(chosen.model_copy(update={"steps": steps}), unlabelled, seed)
    return _describe(pipeline.steps[-1], spectra, rows, [None] * clusters, [None] * len(rows), pipeline.notes)


def _varied(recipe: Recipe, values: dict[str, JsonValue]) -> Recipe:
    values = {name: value for name, value in values.items() if value is not None}
    recipe = with_values(recipe, {name: value for name, value in values.items() if name == "method"})
    method = recipe.steps[-1].method
    if not issubclass(estimator(method), FuzzyClustering):
        choices = ", ".join(name for name, module in METHODS.items() if module == METHODS["FCM"])
        raise RecipeError(f"{method} does not cluster; use one of: {choices}.")
    recipe = with_values(recipe, values)
    if unknown := recipe.steps[-1].parameters.keys() - estimator(method)().get_params().keys():
        raise RecipeError(f"{method} has no parameter {min(unknown)!r}.")
    return recipe


def _check_size(spectra: int, clusters: int) -> None:
    if not 2 <= clusters <= MAX_CLASSES:
        raise DataError(f"The number of clusters must be from 2 to {MAX_CLASSES}.")
    if spectra <= clusters:
        raise DataError(
            f"{clusters} clusters need more than {clusters} usable spectra, but there are {spectra}."
        )


def _describe(
    fitted: Any,
    spectra: Spectra,
    rows: Ints,
    names: list[str | None],
    reasons: list[str | None],
    warnings: list[str],
) -> BatchClusters:
    samples = [None] * len(spectra) if spectra.samples is None else spectra.samples.tolist()
    results: list[dict[str, Any]] = [
        {"sample": sample, "cluster": None, "name": None, "membership": [], "reason": reason}
        for sample, reason in zip(samples, reasons, strict=True)
    ]
    found = fitted.labels_
    columns = {"cluster": (found + 1).tolist(), "name": [names[index] for index in found]}
    for key in ("membership", "typicality", "noise"):
        if hasattr(fitted, f"{key}_"):
            columns[key] = getattr(fitted, f"{key}_").tolist()
    for key, column in columns.items():
        for row, value in zip(rows, column, strict=True):
            results[row][key] = value
    sizes = np.bincount(found, minlength=len(names)).tolist()
    return BatchClusters(
        method=type(fitted).__name__,
        iterations=fitted.n_iter_,
        converged=fitted.converged_,
        fcm_iterations=fitted.n_warm_up_iter_,
        clusters=[{"cluster": i + 1, "name": name, "spectra": sizes[i]} for i, name in enumerate(names)],
        agreement=None
        if spectra.labels is None
        else _hits(spectra.labels[rows], found, names) / len(spectra),
        simulated=spectra.simulated,
        warnings=[*fitted.warnings_, *warnings],
        results=results,
    )


def _hits(labels: Any, found: Ints, names: list[str | None]) -> int:
    """Where no cluster is named like a label, the two are matched one to one, as well as they can be."""
    given, named = [label.casefold() for label in labels], [name and name.casefold() for name in names]
    if not set(given).isdisjoint(named):
        return sum(label == named[i] for label, i in zip(given, found, strict=True))
    truth = np.unique(labels, return_inverse=True)[1]
    table = np.zeros((truth.max() + 1, len(names)), int)
    np.add.at(table, (truth, found), 1)
    return int(table[linear_sum_assignment(table, maximize=True)].sum())
