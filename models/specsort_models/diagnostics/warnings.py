"""Doubts about labelled spectra and about the answers that they got. Each check yields sentences."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from specsort_models.assessment.labelled_answers import LabelledAnswers
from specsort_models.assessment.replicate_signs import likeness_space
from specsort_models.runtime.manifest import Outlier
from specsort_models.runtime.part import Ints
from specsort_models.units import Floats

FEW_SAMPLES = 5
_NAMED = 8
_COMPARED_PER_CLASS = 1000


@dataclass(frozen=True)
class Doubt:
    """A sample that looks like another class. `spectrum` is the number of its first spectrum, from 1."""

    spectrum: int
    sample: str
    label: str
    like: str


def general_warnings(outcome: LabelledAnswers, *, explained: bool = False) -> list[str]:
    """Those that apply to validation and to a test set alike, the gravest first.

    Where poor answers are `explained` already, nothing is blamed on the model or the labels.
    """
    checks = near_chance, poor_precision, few_labels, duplicates, mixed_samples, wrong_labels, few_samples
    skipped = (near_chance, few_labels, wrong_labels) if explained else ()
    return [warning for check in checks if check not in skipped for warning in check(outcome)]


def listing(names: Sequence[str], separator: str = ", ") -> str:
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return separator.join(names[:_NAMED]) + more


def _members(keys: Ints) -> list[Ints]:
    """The rows that share each key."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


def outliers(found: Sequence[Outlier]) -> Iterator[str]:
    if found:
        named = [str(outlier) for outlier in sorted(found, key=lambda outlier: -outlier.distance)]
        yield f"Left out as gross outliers: {listing(named, '; ')}. Check their labels, or scan again."


def near_chance(outcome: LabelledAnswers) -> Iterator[str]:
    chance, reached = 1 / len(outcome.classes), outcome.figures.balanced_accuracy
    if outcome.no_better_than_chance:
        yield (
            f"The model is little better than chance: its balanced accuracy is {reached:.0%}, and guessing "
            f"gives {chance:.0%}. The spectra may not show this difference, or there are too few samples."
        )


def poor_precision(outcome: LabelledAnswers) -> Iterator[str]:
    figures = outcome.figures
    if figures.precision is not None and figures.precision < 0.9:
        yield f"Of the spectra that got a label, only {figures.precision:.0%} got the right one."


def few_labels(outcome: LabelledAnswers) -> Iterator[str]:
    """More samples make a model surer, but do nothing for spectra that it rejects."""
    figures, verdict = outcome.figures, outcome.result.verdict
    if figures.share_classified < 0.5 and (verdict == "ambiguous").mean() >= figures.share_unknown:
        some = f"Only {max(figures.share_classified, 0.01):.0%}" if figures.share_classified else "None"
        yield (
            f"{some} of the spectra got a label, because the model is seldom sure enough. "
            "More samples, or another recipe, may help."
        )
        return
    right = (verdict == "classified") & (outcome.nearest == outcome.truth)
    spectra = np.bincount(outcome.truth[verdict != "unknown"], minlength=len(outcome.classes))
    labelled = np.bincount(outcome.truth[right], minlength=len(spectra))
    seldom = (labelled < 0.2 * spectra) & (spectra >= outcome.recalls.spectra / 2)
    if rare := [outcome.classes[c] for c in np.flatnonzero(seldom).tolist()]:
        yield f"These classes seldom or never get their label, and need more samples: {listing(rare)}."


def duplicates(outcome: LabelledAnswers) -> Iterator[str]:
    firsts: dict[bytes, int] = {}
    originals = [firsts.setdefault(row.tobytes(), index) for index, row in enumerate(outcome.spectra.y)]
    pairs = [(first, copy) for copy, first in enumerate(originals) if first != copy]
    for agree, advice in (
        (False, "have different labels, so one of each pair is wrong"),
        (True, "count as one sample; remove the copies"),
    ):
        named = [
            f"{outcome.names[a]} = {outcome.names[b]} (spectra {outcome.numbers[a]} and {outcome.numbers[b]})"
            for a, b in pairs
            if (outcome.truth[a] == outcome.truth[b]) == agree
        ]
        if named:
            yield f"Duplicate spectra {advice}: {listing(named)}."


def mixed_samples(outcome: LabelledAnswers) -> Iterator[str]:
    if (samples := outcome.spectra.samples) is not None:
        ids = np.unique(samples, return_inverse=True)[1]
        mixed = [rows[0] for rows in _members(ids) if samples[rows[0]] and np.ptp(outcome.truth[rows])]
        if mixed:
            named = listing([outcome.names[row] for row in mixed])
            yield f"Some sample ids have more than one label, and each still counts as one sample: {named}."


def doubtful_labels(outcome: LabelledAnswers) -> list[Doubt]:
    """Samples whose every spectrum is taken for one other class, as surely as most of its own are."""
    truth, nearest, confidence = outcome.truth, outcome.nearest, outcome.result.answers.confidence
    classes = outcome.classes
    own = [confidence[(truth == c) & (nearest == c)] for c in range(len(classes))]
    # Where the model often errs by itself, a disagreement says little about the label.
    least = 0.75 if outcome.figures.balanced_accuracy >= 0.85 else 0.97
    sure = [max(np.quantile(values, 0.25), least) if values.size else 0.99 for values in own]
    suspects = [
        rows
        for rows in _members(outcome.groups * len(classes) + truth)
        if (taken := nearest[rows[0]]) not in (-1, truth[rows[0]])
        and (nearest[rows] == taken).all()
        and confidence[rows].mean() >= sure[taken]
    ]
    return [
        Doubt(int(outcome.numbers[row]), outcome.names[row], classes[truth[row]], classes[nearest[row]])
        for row, *_ in sorted(suspects, key=lambda rows: -confidence[rows].mean())
    ]


def wrong_labels(outcome: LabelledAnswers) -> Iterator[str]:
    by_mistake: dict[str, list[str]] = {}
    for doubt in doubtful_labels(outcome):
        by_mistake.setdefault(f"labelled {doubt.label}, but like {doubt.like}", []).append(doubt.sample)
    if named := [f"{listing(names)} ({mistake})" for mistake, names in by_mistake.items()]:
        yield f"These samples are unusual, or their labels are wrong: {listing(named, '; ')}."


def few_samples(outcome: LabelledAnswers) -> Iterator[str]:
    counts = zip(outcome.classes, outcome.recalls.samples, strict=True)
    if scarce := [f"{name} ({count})" for name, count in counts if count < FEW_SAMPLES]:
        yield (
            f"Classes with fewer than {FEW_SAMPLES} different samples, whose figures mean little: "
            f"{listing(scarce)}."
        )


def ungrouped_replicates(outcome: LabelledAnswers, y: Floats) -> Iterator[str]:
    """Signs of replicates that were too weak to group them by.

    A replicate's nearest classmate is far nearer than the others, or is next to it in the data.
    """
    points = likeness_space(y)
    gaps: list[float] = []
    adjacent = by_chance = 0.0
    for members in _members(outcome.truth):
        rows = members[:_COMPARED_PER_CLASS]
        groups = outcome.groups[rows]
        if len(np.unique(groups)) < 10:
            continue
        others = groups[:, None] != groups
        distances = np.where(others, cdist(points[rows], points[rows]), np.inf)
        closest = np.maximum(np.sort(distances, axis=1)[:, :8], 1e-12)
        gaps += (closest[:, 1:] / closest[:, :-1]).max(axis=1).tolist()
        places = np.arange(len(rows))
        beside = others & (np.abs(places[:, None] - places) <= 2)
        adjacent += beside[places, distances.argmin(axis=1)].sum()
        by_chance += (beside.sum(axis=1) / others.sum(axis=1)).sum()
    excess = adjacent - by_chance
    in_runs = excess > max(0.28 * (len(gaps) - by_chance), 4 * math.sqrt(by_chance))
    if gaps and (in_runs or (len(gaps) >= 30 and np.median(gaps) > 2)):
        yield (
            "Spectra with different sample ids look like repeated scans of one sample. If they are, give "
            "them one id; until then the accuracy is too high."
        )
