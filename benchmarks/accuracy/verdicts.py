"""How often the gate rejects, and how often a label is right, on spectra that training never saw."""

import numpy as np

import specsort
from benchmarks.accuracy.sets import ALL, labelled, print_heading, print_row, splits
from benchmarks.inputs import CLASS_RECIPES

_FOREIGN_PER_SET = 20


def foreign(name):
    """Spectra of the other sets, stretched over this set's axis and given its mean level and spread."""
    own, rows = labelled(name).y, []
    for other in (labelled(other).y for other in ALL if other != name):
        for y in other[np.linspace(0, len(other) - 1, _FOREIGN_PER_SET).astype(int)]:
            stretched = np.interp(np.linspace(0, len(y) - 1, own.shape[1]), np.arange(len(y)), y)
            rows.append((stretched - stretched.mean()) / stretched.std())
    return np.array(rows) * own.std(axis=1).mean() + own.mean()


def flat(name):
    """Flat lines at three levels, exact and with a detector's noise."""
    own = labelled(name).y
    lines = np.outer([0, own.mean(), own.max()], np.ones(own.shape[1]))
    return np.vstack([lines, lines + np.random.default_rng(0).normal(0, 0.01 * own.std(), lines.shape)])


def gate(count):
    print_heading("Set", "Good spectra rejected, %", "Flat lines, %", "Foreign material, %")
    for name in ALL:
        poor, shares = (flat(name), foreign(name)), []
        for learnt, unseen in splits(name, count):
            model = specsort.train(learnt, "pca-lda")
            verdicts = (model.classify(y).verdict for y in (unseen, *poor))
            shares.append([np.isin(verdict, ["unknown", "bad_scan"]).mean() for verdict in verdicts])
        print_row(name, *(f"{100 * share:.2f}" for share in np.mean(shares, axis=0)))


def labels(count):
    print_heading("Recipe", "Classified, %", "Of those, right, %", "On its worst set")
    # DD-SIMCA needs more spectra of each class than the drinks have.
    for recipe in (name for name in CLASS_RECIPES if name != "dd-simca"):
        tallies = {name: _tally(name, recipe, count) for name in ALL}
        spectra, classified, right = np.sum(list(tallies.values()), axis=0)
        worst = min(ALL, key=lambda name: tallies[name][2] / tallies[name][1] if tallies[name][1] else 1)
        seen, named, correct = tallies[worst]
        remark = f"{worst}: {correct} right of {named} classified, of {seen}"
        print_row(
            f"`{recipe}`", f"{100 * classified / spectra:.1f}", f"{100 * right / classified:.1f}", remark
        )


def _tally(name, recipe, count):
    """The numbers of test spectra, of those classified, and of those with the right label."""
    tally = np.zeros(3, dtype=int)
    for learnt, unseen in splits(name, count):
        result = specsort.train(learnt, recipe).classify(unseen)
        tally += len(unseen), (result.verdict == "classified").sum(), (result.label == unseen.labels).sum()
    return tally
