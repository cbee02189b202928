"""Substitutes, one-class models, bad training scans and close relatives, with the defaults."""

from collections import Counter

import numpy as np
import pandas as pd
from ddsimca import ddsimca
from scipy.signal import savgol_filter

import specsort
from benchmarks.accuracy.sets import challenge, labelled, print_heading, print_row, training_rows
from specsort.lab.conformance import combine
from specsort_models.training import Dataset

SUBSTITUTED = ["meat", "olive_oil", "mango", "sorghum", "drinks"]
ONE_CLASS = ["meat", "olive_oil", "mango", "coffee", "sorghum", "strawberry"]
WHOLE_SAMPLES = ["meat", "olive_oil", "drinks"]


def spread(classes):
    """Up to four classes, evenly spread over the sorted names."""
    return [classes[c] for c in np.unique(np.linspace(0, len(classes) - 1, 4).round().astype(int))]


def percent(*shares):
    return (f"{100 * share:.1f}" for share in shares)


def substitutes(seeds):
    print_heading("Set", "Substitutes labelled, %", "Known: right label, %", "Wrong label, %", "Unknown, %")
    means, samples = [], {name: (Counter(), Counter()) for name in WHOLE_SAMPLES}
    for name in SUBSTITUTED:
        data, rows = Dataset.of(labelled(name)), []
        for seed, left_out in ((seed, each) for seed in seeds for each in spread(data.classes)):
            learnt, own = training_rows(data, 0.7, seed), data.spectra.labels == left_out
            model = specsort.train(data.spectra[learnt & ~own])
            known, foreign = data.spectra[~learnt & ~own], data.spectra[own]
            result = model.classify(known)
            right, given = result.label == known.labels, result.verdict == "classified"
            passed = model.classify(foreign).verdict == "classified"
            rows.append(
                [np.mean(each) for each in (passed, right, given & ~right, result.verdict == "unknown")]
            )
            for tally, spectra in zip(samples.get(name, ()), (known, foreign), strict=False):
                tally.update(_sample_verdicts(model, spectra))
        means.append(np.mean(rows, axis=0))
        print_row(name, *percent(*means[-1]))
    print_row("Mean", *percent(*np.mean(means, axis=0)))
    verdicts = "conforms", "inconclusive", "does_not_conform"
    print_heading("Whole samples", *(f"`{verdict}`" for verdict in verdicts))
    for name, tallies in samples.items():
        for kind, tally in zip(("authentic", "substitutes"), tallies, strict=True):
            print_row(f"{name}, {kind}", *(tally[verdict] for verdict in verdicts))


def _sample_verdicts(model, spectra):
    """A substitute claims the class that most of its replicates are nearest to."""
    for sample in np.unique(spectra.samples):
        answers = model.classify(replicates := spectra[spectra.samples == sample]).records()
        [(nearest, _)] = Counter(answer["nearest"] for answer in answers).most_common(1)
        yield combine(answers, replicates.labels[0] if replicates.labels[0] in model.classes else nearest)[0]


def package_accepts(training, y, components, alpha):
    """The decisions of the ddsimca package."""

    def frame(values):
        table = pd.DataFrame(values, columns=list(map(str, range(values.shape[1]))))
        table.insert(0, "Class", "target")
        return table

    result = ddsimca(frame(training), ncomp=components).predict(frame(y), alpha=alpha)
    return np.asarray(result.R[:, components - 1] == 0)


def tuned_ddsimca(training, y):
    """SNV, first derivative, alpha 0.05, and the most components to 10 that keep 90% in cross-validation."""
    data = Dataset.of(training)
    own, new = (
        savgol_filter((v - v.mean(axis=1, keepdims=True)) / v.std(axis=1, keepdims=True), 15, 2, deriv=1)
        for v in (training.y, y)
    )
    folds = data.folds(5)
    enough = [
        count
        for count in range(1, min(11, min(len(train) for train, _ in folds) - 1))
        if np.concatenate([package_accepts(own[a], own[b], count, 0.05) for a, b in folds]).mean() >= 0.9
    ]
    return package_accepts(own, new, max(enough, default=1), 0.05)


def one_class(seeds):
    columns = "authentic accepted, %", "others, %", "error, %"
    print_heading(
        "Set", *(f"specsort: {columns[0]}", *columns[1:]), *(f"DD-SIMCA: {columns[0]}", *columns[1:])
    )
    means = []
    for name in ONE_CLASS:
        data, rows = Dataset.of(labelled(name)), []
        classes = [c for c in spread(data.classes) if not c.lower().startswith("non")]
        for seed, target in ((seed, each) for seed in seeds for each in classes):
            own = data.spectra.labels == target
            learnt = training_rows(data, 0.7, seed) & own
            training, y, authentic = data.spectra[learnt], data.y[~learnt], own[~learnt]
            rows.append([])
            for accepted in (
                specsort.train(training).classify(y).verdict == "classified",
                tuned_ddsimca(training, y),
            ):
                good, bad = accepted[authentic].mean(), accepted[~authentic].mean()
                rows[-1] += good, bad, (1 - good + bad) / 2
        means.append(np.mean(rows, axis=0))
        print_row(name, *percent(*means[-1]))
    print_row("Mean", *percent(*np.mean(means, axis=0)))
    oregano = challenge("oregano", "set")
    training, sets = oregano[oregano.labels == "train"], ["test", "nontarget", "suspect"]
    print_heading("Oregano, accepted", "Authentic", "Other herbs", "Suspect lots")
    ours = specsort.train(training).classify(oregano).verdict == "classified"
    for name, accepted in {
        "specsort": ours,
        "DD-SIMCA": package_accepts(training.y, oregano.y, 2, 0.01),
    }.items():
        print_row(
            name,
            *(f"{accepted[own].sum()} of {own.sum()}" for own in (oregano.labels == each for each in sets)),
        )


def spoilt_meat():
    """The meat set with one pork scan replaced, and 20 pork spectra with a fifth of olive oil."""
    meat, oil, random = labelled("meat"), labelled("olive_oil"), np.random.default_rng(0)
    pork = np.flatnonzero(meat.labels == "Pork")
    fat = np.array([np.interp(meat.x, oil.x, y) for y in oil.y[:20]])
    scans = {
        "None": meat.y[pork[0]],
        "An empty crystal": random.normal(0.002, 0.0005, len(meat.x)),
        "A spike of 0.2": meat.y[pork[0]] + 0.2 * (np.arange(len(meat.x)) == 200),
        "Olive oil": fat[0],
    }
    rows = np.arange(len(meat))[:, None]
    sets = {name: meat.replace(y=np.where(rows == pork[0], scan, meat.y)) for name, scan in scans.items()}
    return sets, 0.8 * meat.y[pork[::2]] + 0.2 * fat


def bad_scans():
    print_heading("One bad scan in training", "Named as an outlier", "Blends labelled")
    sets, blends = spoilt_meat()
    for name, spectra in sets.items():
        model = specsort.train(spectra)
        labels = (model.classify(blends).verdict == "classified").sum()
        print_row(name, "yes" if model.manifest.outliers else "no", f"{labels} of {len(blends)}")


def powders(seeds):
    spectra = challenge("nirscan_powders", "label")
    data, rows = Dataset.of(spectra[~np.strings.startswith(spectra.samples, "g20-")]), []
    for seed in seeds:
        learnt = training_rows(data, 5 / 19, seed)
        result, truth = (
            specsort.train(data.spectra[learnt]).classify(data.y[~learnt]),
            data.spectra.labels[~learnt],
        )
        right = result.label == truth
        rows.append(
            [
                np.mean(result.nearest == truth),
                right.mean(),
                np.mean((result.verdict == "classified") & ~right),
            ]
        )
    print_heading("Powders", "Nearest right, %", "Right label, %", "Wrong label, %")
    print_row("Five samples each", *percent(*np.mean(rows, axis=0)))


def run(seeds, parts):
    tables = {
        "substitutes": substitutes,
        "one-class": one_class,
        "bad-scans": lambda _: bad_scans(),
        "powders": powders,
    }
    for part in parts or tables:
        tables[part](seeds)
