"""What each picture of a report shows."""

from collections import Counter
from typing import Any

import numpy as np
from scipy.signal import find_peaks

from specsort_models.assessment.labelled_answers import LabelledAnswers
from specsort_models.charts import Chart, Style
from specsort_models.model import Model
from specsort_models.runtime.part import Ints
from specsort_models.units import Floats

MOST_DOTS, _MOST_COLUMNS, _MOST_BANDS, _MOST_SHADED = 2000, 300, 8, 7
_MOST_DISTANCES = 20_000


def class_spectra(model: Model, y: Floats, truth: Ints, title: str, centred: bool = False) -> Chart:
    """Each class's mean, shaded to one deviation where classes are few. `y` is on the points in use."""
    present = np.unique(truth).tolist()
    means, spreads = np.full((2, len(present), len(model.x)), np.nan)
    for row, c in enumerate(present):
        means[row, model.frozen.kept] = y[truth == c].mean(axis=0)
        spreads[row, model.frozen.kept] = y[truth == c].std(axis=0) * (len(present) <= _MOST_SHADED)
    if centred:
        means -= means.mean(axis=0)
    chart = Chart.spectral(model.x, model.x_unit, np.array([means - spreads, means + spreads]), title)
    for c, mean, deviation in zip(present, means, spreads, strict=True):
        chart.line(model.x, mean, Style.of(c))
        if len(present) <= _MOST_SHADED:
            chart.band(model.x, mean - deviation, mean + deviation, Style.of(c))
    return chart


def score_plot(outcome: LabelledAnswers) -> Chart | None:
    """The two main directions of the class scores. Two classes have only one, so the gate lends the other."""
    gate_score = outcome.result.gate_score
    rows = np.flatnonzero(
        (outcome.nearest >= 0) & np.isfinite(gate_score) & np.isfinite(outcome.scores).all(0)
    )
    if len(rows) < 2 or len(outcome.classes) < 2:
        return None
    rows = spread(rows, MOST_DOTS)
    scores = (outcome.scores[:, rows] - outcome.scores[:, rows].mean(axis=0)).T
    if len(outcome.classes) == 2:
        x, y = scores[:, 1] - scores[:, 0], np.log10(np.maximum(gate_score[rows], 1e-3))
        first, second = (name[:40] for name in outcome.classes)
        titles = f"← {first}  |  {second} →", "log₁₀ gate score (above 0 is unknown)"
    else:
        x, y = np.linalg.svd(scores - scores.mean(axis=0), full_matrices=False).U.T[:2] * len(rows) ** 0.5
        titles = "Class scores, first direction", "Class scores, second direction"
    chart = Chart.around(x, y, titles, height=420)
    if len(outcome.classes) == 2:
        chart.rule(x=0, y=0)
    for c in np.unique(outcome.truth[rows]).tolist():
        members = outcome.truth[rows] == c
        chart.dots(x[members], y[members], Style.of(c))
    return chart


def distance_plot(model: Model, outcome: LabelledAnswers) -> Chart | None:
    """Each spectrum's distance from its own class, class by class, under that class's limit."""
    distances, truth = outcome.result.answers.class_distance, outcome.truth
    if not len(distances):
        return None
    order, limits = spread(np.argsort(truth, kind="stable"), _MOST_DISTANCES), model.frozen.fit.limits
    ceiling = 2 * model.frozen.fit.far
    y = np.nan_to_num(distances[truth[order], order], nan=ceiling).clip(-ceiling, ceiling)
    x = np.arange(1.0, len(order) + 1)
    chart = Chart.around(
        x, np.r_[y, limits], ("Spectra, by class", "Distance from own class (SD)"), height=340
    )
    for c in np.unique(truth).tolist():
        if (own := truth[order] == c).any():
            chart.dots(x[own], y[own], Style.of(c))
            chart.line(x[own][[0, -1]] + [-0.5, 0.5], limits[[c, c]], Style("#222222", "none", ""))
    chart.rule(y=model.frozen.fit.far)
    return chart


def memberships(outcome: LabelledAnswers) -> dict[str, Any]:
    """A column for each spectrum, by true class and falling own membership; a row for each class."""
    values = np.nan_to_num(outcome.result.membership)
    order = spread(np.lexsort([-values[np.arange(len(values)), outcome.truth], outcome.truth]), _MOST_COLUMNS)
    shown = values[order]
    classes, starts, counts = np.unique(outcome.truth[order], return_index=True, return_counts=True)
    return {
        "columns": len(order),
        "cells": [(column, row, round(shown[column, row], 2)) for column, row in np.argwhere(shown >= 0.02)],
        "blocks": list(zip(classes, starts, counts, strict=True)),
    }


def importance(model: Model, values: Floats) -> tuple[Chart, list[float]]:
    """The importance of each point, from 0 to 1, and the places of the highest separate peaks."""
    curve = np.full(len(model.x), np.nan)
    curve[model.frozen.kept] = values[model.frozen.kept]
    chart = Chart.spectral(model.x, model.x_unit, np.array([0.0, 1.0]), "Relative importance", height=240)
    chart.band(model.x, 0 * curve, curve, Style.of(0))
    chart.line(model.x, curve, Style.of(0))
    summits = find_peaks(np.pad(values, 1), height=0.25, prominence=0.1, distance=1 + len(values) / 40)[0] - 1
    peaks = summits[np.argsort(-values[summits])[:_MOST_BANDS]]
    chart.dots(model.x[peaks], values[peaks], Style.of(1))
    return chart, model.x[peaks].tolist()


def verdict_counts(outcome: LabelledAnswers) -> list[Counter[str]]:
    """For each true class, its verdicts, with `classified` split into `right` and `wrong`."""
    verdict = outcome.result.verdict
    fates = np.where(
        verdict != "classified", verdict, np.where(outcome.nearest == outcome.truth, "right", "wrong")
    )
    return [Counter(fates[outcome.truth == c].tolist()) for c in range(len(outcome.classes))]


def spread(rows: Ints, most: int) -> Ints:
    """At most so many of the rows, evenly spaced."""
    spaced: Ints = rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)]
    return spaced
