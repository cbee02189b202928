"""`auto` against an expert's grid search, on the grid's own outer folds."""

import time
import warnings
from functools import partial

import numpy as np

from benchmarks.accuracy.grid import balanced_accuracy, folds, preprocessings, search
from benchmarks.accuracy.sets import CONTESTED, labelled, print_heading, print_row, remembered
from specsort_models import Auto


def _contest(spectra, seed, contender):
    """Balanced error in percent, and CPU seconds for the five searches and final fits."""
    truth = np.unique(spectra.labels, return_inverse=True)[1]
    start, named = time.process_time(), np.empty_like(truth)
    name = contender(spectra.y, truth, spectra.samples)
    for train, test in folds(truth, spectra.samples, seed):
        named[test] = name(train, test)
    return 100 * (1 - balanced_accuracy(truth, named)), time.process_time() - start


def grid(spectra, seed):
    def contender(y, truth, samples):
        return partial(search, preprocessings(y), truth, samples, seed=seed)

    with warnings.catch_warnings(action="ignore"):
        return _contest(spectra, seed, contender)


def auto(spectra, seed):
    def contender(y, truth, samples):
        return lambda train, test: Auto().fit(y[train], truth[train], samples[train]).predict(y[test])

    return _contest(spectra, seed, contender)


def run(seeds, folder):
    auto(labelled("coffee"), 0)  # loads the kernels
    print_heading("Set", "Grid's error, %", "`auto`'s error, %", "Grid's CPU, s", "`auto`'s CPU, s")
    rows = []
    for name in CONTESTED:
        runs = [remembered(folder, f"{name}-{seed}", partial(grid, labelled(name), seed)) for seed in seeds]
        theirs = np.mean(runs, axis=0)
        ours = np.mean([auto(labelled(name), seed) for seed in seeds], axis=0)
        rows.append([theirs[0], ours[0], theirs[1], ours[1]])
        print_row(name, *(f"{value:.1f}" for value in rows[-1]))
    errors, seconds = np.mean(rows, axis=0)[:2], np.sum(rows, axis=0)[2:]
    print_row("Mean error, total time", *(f"{e:.2f}" for e in errors), *(f"{s:.1f}" for s in seconds))
    print(f"\n{1 - errors[1] / errors[0]:.1%} fewer errors, {seconds[0] / seconds[1]:.1f} times as fast.")
