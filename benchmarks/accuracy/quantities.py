"""`auto` for quantities against a PLS grid and nirs4all-aom, on the same five folds."""

import csv
import time
import timeit
import warnings
from functools import cache, partial
from importlib.util import find_spec

import numpy as np
from scipy.signal import savgol_filter
from scipy.stats import gmean
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import KFold

import specsort
from benchmarks.accuracy.sets import print_heading, print_row, remembered
from specsort_models import AutoRegressor
from tests.support import DATA

# The file, the instrument whose rows are used, the quantity, and how many samples to draw.
TASKS = {
    **{f"corn m5 {name}": ("corn", "m5", name, None) for name in ("oil", "protein", "starch")},
    **{f"tecator {name}": ("tecator", None, name, None) for name in ("fat", "protein", "moisture")},
    "cassava": ("cassava", None, "tbc", None),
}
SMALL_TASKS = {
    **{f"corn mp5 {name}": ("corn", "mp5", name, None) for name in ("moisture", "oil", "protein", "starch")},
    **{
        f"corn mp6 {name}, 40": ("corn", "mp6", name, 40) for name in ("moisture", "oil", "protein", "starch")
    },
    "corn m5 moisture, 50": ("corn", "m5", "moisture", 50),
    "cassava, 50": ("cassava", None, "tbc", 50),
    "tecator protein, 40": ("tecator", None, "protein", 40),
}
_FILTERS = (None, (11, 1), (21, 1), (15, 2), (25, 2))
_COMPONENTS = 20


@cache
def task(name):
    """The axis, the spectra and the reference values."""
    file, instrument, quantity, count = (TASKS | SMALL_TASKS)[name]
    with (DATA / "challenges" / f"{file}.csv").open() as text:
        rows = [row for row in csv.DictReader(text) if row.get("instrument") == instrument]
    rows = [rows[i] for i in np.sort(np.random.default_rng(0).permutation(len(rows))[:count])]
    axis = [key for key in rows[0] if key[0].isdigit()]
    y = np.array([[row[key] for key in axis] for row in rows], float)
    return np.array(axis, float), y, np.array([row[quantity] for row in rows], float)


def folds(count, seed):
    return KFold(5, shuffle=True, random_state=seed).split(np.arange(count))


def _pls(y, values, new):
    """Predictions (n, components) for every number of components, from one fit."""
    pls = PLSRegression(min(_COMPONENTS, len(y) - 1), scale=False).fit(y, values)
    return values.mean() + np.cumsum(pls.transform(new) * pls.y_loadings_, axis=1)


def grid(y, values, new):
    both, found = np.vstack([y, new]), []
    for base in both, (both - both.mean(axis=1, keepdims=True)) / both.std(axis=1, keepdims=True):
        for window in _FILTERS:
            view = savgol_filter(base, window[0], 2, window[1]) if window else base
            squares = sum(
                ((_pls(view[train], values[train], view[test]) - values[test, None]) ** 2).sum(axis=0)
                for train, test in folds(len(y), 0)
            )
            found.append((squares.min(), squares.argmin(), view))
    _, components, view = min(found, key=lambda each: each[0])
    return _pls(view[: len(y)], values, view[len(y) :])[:, components]


def auto(y, values, new):
    return AutoRegressor().fit(y, values).predict(new)


def aom_ridge(y, values, new):
    """The fast preset of nirs4all-aom."""
    from aom_nirs.ridge import AOMRidgeRegressor

    ridge = AOMRidgeRegressor(
        selection="global", operator_bank="compact", cv=KFold(5, shuffle=True, random_state=0)
    )
    return np.ravel(ridge.fit(y, values).predict(new))


def contest(method, name, seed):
    """The RMSE, and the CPU seconds for five searches and final fits."""
    _, y, values = task(name)
    start, predicted = time.process_time(), np.empty_like(values)
    with warnings.catch_warnings(action="ignore"):
        for train, test in folds(len(y), seed):
            predicted[test] = method(y[train], values[train], y[test])
    return float(np.sqrt(np.mean((predicted - values) ** 2))), time.process_time() - start


def errors(tasks, peers, seeds, folder):
    def theirs(peer, name, seed):
        return remembered(folder, f"{peer.__name__}-{name}-{seed}", partial(contest, peer, name, seed))

    names = [method.__name__ for method in (*peers, auto)]
    print_heading(
        "Task", *(f"RMSE, {name}" for name in names), "Ratio to grid", *(f"CPU s, {name}" for name in names)
    )
    rows = []
    for name in tasks:
        runs = [[*(theirs(peer, name, seed) for peer in peers), contest(auto, name, seed)] for seed in seeds]
        rmse, seconds = np.mean(runs, axis=0).T
        rows.append([rmse / rmse[0], seconds])
        print_row(
            name, *(f"{e:.3g}" for e in rmse), f"{rmse[-1] / rmse[0]:.2f}", *(f"{s:.2f}" for s in seconds)
        )
    ratios, seconds = np.transpose(rows, (1, 2, 0))
    means = (f"{gmean(each):.3f}" for each in ratios)
    print_row("Against the grid; total time", *means, "", *(f"{s:.2f}" for s in seconds.sum(axis=1)))


def _held_out(name, values, seed):
    """Value, low and high of each spectrum, from whole models that never saw it."""
    x, y, _ = task(name)
    spectra, found = specsort.Spectra(x=x, y=y, quantities={"q": values}), np.empty((3, len(y)))
    for train, test in folds(len(y), seed):
        found[:, test] = specsort.train(spectra[train]).classify(spectra[test]).quantities["q"][:3]
    return found


def intervals(tasks, seed):
    print_heading("Task", "Given a value", "Inside the interval", "R² of shuffled values")
    valued, inside = [], []
    for name in tasks:
        _, y, values = task(name)
        value, low, high = _held_out(name, values, seed)
        valued.append(np.isfinite(value))
        inside.append(((low <= values) & (values <= high))[valued[-1]])
        shuffled = np.random.default_rng(seed).permutation(values)
        squares = sum(
            ((auto(y[a], shuffled[a], y[b]) - shuffled[b]) ** 2).sum() for a, b in folds(len(y), seed)
        )
        print_row(
            name,
            f"{valued[-1].mean():.1%}",
            f"{inside[-1].mean():.1%}",
            f"{1 - squares / len(y) / values.var():.2f}",
        )
    print_row(
        "All spectra", f"{np.concatenate(valued).mean():.1%}", f"{np.concatenate(inside).mean():.1%}", ""
    )


def cost():
    """What a linear quantity adds to a model of three classes."""
    x, y, values = task("corn m5 oil")
    spectra = specsort.Spectra(x=x, y=y, labels=np.argsort(np.argsort(values)) * 3 // len(y))
    plain = specsort.train(spectra, nonlinear=False)
    both = specsort.train(spectra, nonlinear=False, quantities={"oil": values})
    print_heading("Spectra", "Classes, µs", "With a quantity, µs", "Added")
    for count, calls in (1, 300), (2000, 1):
        batch = np.resize(y, (count, len(x)))
        rounds = [
            [timeit.timeit(partial(model.classify, batch), number=calls) for model in (plain, both)]
            for _ in range(200)
        ]
        before, after = np.min(rounds, axis=0) / calls * 1e6
        print_row(count, f"{before:.1f}", f"{after:.1f}", f"{after / before - 1:.1%}")


def run(parts, seeds, folder):
    contest(auto, "tecator protein, 40", 0)  # loads the kernels
    if "errors" in parts:
        errors(TASKS, [grid, aom_ridge] if find_spec("aom_nirs") else [grid], seeds, folder)
        errors(SMALL_TASKS, [grid], seeds, folder)
    if "intervals" in parts:
        intervals(TASKS, seeds[0])
        intervals(SMALL_TASKS, seeds[0])
    if "cost" in parts:
        cost()
