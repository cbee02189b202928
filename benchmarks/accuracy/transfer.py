"""Moving a model: between the three corn instruments, to simulated units, and into later cassava seasons."""

import warnings
from functools import cache, partial
from itertools import product

import numpy as np
from chemotools.adaptation import (
    DirectStandardization,
    PiecewiseDirectStandardization,
    SpectralSpaceTransform,
)
from scipy.interpolate import CubicSpline
from scipy.stats import gmean

import specsort
from benchmarks.accuracy.quantities import grid
from benchmarks.accuracy.sets import labelled, print_heading, print_row, training_rows
from benchmarks.harness import side_by_side
from specsort_drivers.simulators.unit import Unit
from specsort_models.errors import TransferError
from specsort_models.training import Dataset
from tests.support import DATA

PAIRS = ("m5", "mp5"), ("mp5", "mp6"), ("mp6", "m5")
COUNTS = 3, 5, 10, 20
# Each peer is credited with the best of these settings, chosen on the test spectra.
PEERS = {
    "DS": [DirectStandardization],
    "PDS": [
        partial(PiecewiseDirectStandardization, window_length=w, n_components=k)
        for w in (5, 25)
        for k in (1, 2)
    ],
    "SST": [partial(SpectralSpaceTransform, n_components=k) for k in (2, 4, 9)],
}


@cache
def corn(instrument):
    path = DATA / "challenges" / "corn.csv"
    every = specsort.read(path, quantities=["oil", "protein"], label_from="instrument", sample_from="sample")
    return every[every.labels == instrument].replace(labels=None)


@cache
def cassava():
    every = specsort.read(
        DATA / "challenges" / "cassava.csv", quantities=["tbc", "year"], sample_from="sample"
    )
    return every.replace(quantities={"tbc": every.quantities["tbc"]}), every.quantities["year"]


def on_other_unit(spectra, seed=0):
    """Shifted by a step of the axis, blurred, amplified and tilted, with a little noise of its own."""
    step, size = np.median(np.diff(spectra.x)), np.ptp(spectra.y.mean(axis=0))
    unit, curves = Unit(step, 1.1, 0.03 * size, 1.2 * step), CubicSpline(spectra.x, spectra.y, axis=1)
    y = unit.sees(lambda x: curves(x.clip(*spectra.x[[0, -1]])), spectra.x)
    noise = np.median(np.abs(np.diff(spectra.y, 4))) / 8
    return spectra.replace(y=y + np.random.default_rng(seed).normal(0, noise, y.shape))


def split(count, seed):
    """Two thirds to train on, of which the first are the standards, and the rest."""
    return np.split(np.random.default_rng(seed).permutation(count), [count * 2 // 3])


def moved(model, standards, original=None):
    """A refusal leaves the user with the model as it was."""
    try:
        return model.transfer(standards, original)
    except TransferError:
        return model


def only(spectra, quantity):
    return spectra.replace(quantities={quantity: spectra.quantities[quantity]})


def _rmse(predicted, reference):
    return np.sqrt(np.mean((predicted - reference) ** 2, axis=-1))


def _values(model, y):
    """Also those that the gate would withhold, so that every method is judged on the same spectra."""
    return model.frozen.answer(y).values[0]


def _errors_of_one(first, second, seed):
    train, test = split(len(first), seed)
    [values], new = first.quantities.values(), second.y[test]
    model, truth = specsort.train(first[train]), values[test]
    own = max(_rmse(_values(specsort.train(each[train]), each.y[test]), truth) for each in (first, second))
    found, treated = {}, {}
    for count in COUNTS:
        rows, best = train[:count], model.suggest_standards(first[train], count)
        best = np.flatnonzero(np.isin(first.samples, best))
        ours = {
            "specsort": moved(model, second[rows], first[rows]),
            "suggested standards": moved(model, second[best], first[best]),
            "known values alone": moved(model, second[rows]),
        }
        found |= {(count, name, 0): _rmse(_values(each, new), truth) for name, each in ours.items()}
        given = ours["specsort"].classify(new).quantities[model.quantities[0]]
        found[count, "inside", 0] = ((given.low <= truth) & (truth <= given.high)).sum()
        found[count, "valued", 0] = np.isfinite(given.value).sum()
        found[count, "own", 0], found[count, "tested", 0] = own, len(test)
        treated[count, "offset", 0] = new + (first.y[rows] - second.y[rows]).mean(axis=0)
        for name, settings in PEERS.items():
            for number, peer in enumerate(settings):
                if getattr(peer(), "n_components", 0) < count:
                    treated[count, name, number] = (
                        peer().fit(second.y[rows], X_source=first.y[rows]).transform(new)
                    )
    by_grid = grid(first.y[train], values[train], np.vstack(list(treated.values()))).reshape(len(treated), -1)
    for ((count, name, number), y), predicted in zip(treated.items(), by_grid, strict=True):
        found[count, name, number] = _rmse(_values(model, np.ascontiguousarray(y)), truth)
        found[count, name, -1 - number] = _rmse(predicted, truth)
    return found


def errors(seeds):
    tecator = specsort.read(DATA / "challenges" / "tecator.csv", quantities=["fat"], sample_from="sample")
    groups = {
        "corn": [(only(corn(a), q), only(corn(b), q)) for a, b in PAIRS for q in ("oil", "protein")],
        "simulated": [
            (each, on_other_unit(each)) for each in (tecator, cassava()[0], only(corn("mp5"), "oil"))
        ],
    }
    names = "specsort", "suggested standards", "known values alone", "offset", *PEERS
    print_heading("Pairs", "Standards", *names, "With a value", "In interval")
    for group, pairs in groups.items():
        with warnings.catch_warnings(action="ignore"):
            runs = [_errors_of_one(first, second, seed) for first, second in pairs for seed in seeds]
        for count in COUNTS:
            keys = [key for key in runs[0] if key[0] == count]
            ratios = [
                min(
                    gmean([run[key] / run[count, "own", 0] for run in runs]) for key in keys if key[1] == name
                )
                for name in names
            ]
            tested, valued, inside = (
                sum(r[count, each, 0] for r in runs) for each in ("tested", "valued", "inside")
            )
            print_row(
                group,
                count,
                *(f"{each:.2f}" for each in ratios),
                f"{valued / tested:.1%}",
                f"{inside / valued:.1%}",
            )


def thirds(spectra, quantity):
    values = spectra.quantities[quantity]
    labels = np.array(["low", "middle", "high"])[np.digitize(values, np.quantile(values, [1 / 3, 2 / 3]))]
    return spectra.replace(labels=labels, quantities={})


def _class_trials(seeds):
    """The training spectra on both instruments, and good and foreign spectra on both."""
    roots = cassava()[0][::5]
    roots = CubicSpline(roots.x, roots.y, axis=1)(corn("m5").x)
    for seed in seeds:
        train, test = split(80, seed)
        for pair in PAIRS:
            for quantity in "oil", "protein":
                both = [thirds(corn(name), quantity) for name in pair]
                # Cassava, and corn with a tenth of it.
                foreign = [np.vstack([roots, 0.9 * each.y[: len(roots)] + 0.1 * roots]) for each in both]
                yield "corn in thirds", [each[train] for each in both], [each[test] for each in both], foreign
        for name in "meat", "olive_oil", "mango":
            data = Dataset.of(labelled(name))
            learnt, absent = training_rows(data, 0.7, seed), data.truth == seed % len(data.classes)
            named = data.spectra.replace(samples=data.groups)
            both, train = (named, on_other_unit(named)), np.flatnonzero(learnt & ~absent)
            train = np.random.default_rng(seed).permutation(train)
            good, foreign = [each[~learnt & ~absent] for each in both], [each.y[absent] for each in both]
            yield "simulated", [each[train] for each in both], good, foreign


def classes(seeds):
    counts = {}
    for group, (first, second), good, foreign in _class_trials(seeds):
        model = specsort.train(first)
        models = {"at home": (model, 0), "untreated": (model, 1)}
        for count in COUNTS:
            rows = np.isin(first.samples, list(dict.fromkeys(first.samples))[:count])
            models[f"{count} pairs"] = moved(model, second[rows], first[rows]), 1
            models[f"{count} of known class"] = moved(model, second[rows]), 1
        for name, (each, side) in models.items():
            result, others = each.classify(good[side]), each.classify(foreign[side])
            found = [
                len(result),
                (result.verdict != "unknown").sum(),
                (result.verdict == "classified").sum(),
                (result.label == good[side].labels).sum(),
                len(others),
                (others.verdict == "classified").sum(),
            ]
            counts[group, name] = counts.get((group, name), 0) + np.array(found)
    print_heading("Pairs", "Model", "Answered", "Labelled", "Labels right", "Foreign labelled")
    for (group, name), (tested, answered, named, right, others, passed) in sorted(
        counts.items(), key=lambda each: each[0][0]
    ):
        shares = answered / tested, named / tested, right / named if named else np.nan, passed / others
        print_row(group, name, *(f"{share:.1%}" for share in shares))


def _wrong_trials(seeds):
    """One kind of meat is foreign, to a model of the next kind or of both others."""
    data = Dataset.of(labelled("meat"))
    first = data.spectra.replace(samples=data.groups)
    second, firsts = on_other_unit(first), np.unique(data.groups, return_index=True)[1]
    for seed, absent in product(seeds, range(3)):
        learnt, foreign = training_rows(data, 0.7, seed), data.truth == absent
        order = np.random.default_rng(seed).permutation(firsts)
        for own in data.truth == (absent + 1) % 3, ~foreign:
            # The second instrument measures each sample's other replicate.
            rows, others = order[(learnt & own)[order]][:10], order[foreign[order]]
            model, standards = specsort.train(first[learnt & own]), second[rows + 1]
            yield model, standards, first[rows], second.y[others[:3]], second.y[others[3:]]


def wrong(seeds):
    found = {}
    for model, standards, original, mistaken, foreign in _wrong_trials(seeds):
        for (name, partners), count in product({"pairs": original, "known": None}.items(), (0, 1, 3)):
            given = standards.replace(y=np.vstack([mistaken[:count], standards.y[count:]]))
            each = moved(model, given, partners)
            out = np.isin(given.samples, each.manifest.transfer.left_out if each is not model else [])
            passed = (each.classify(foreign).verdict == "classified").mean()
            found.setdefault((name, count), []).append([out[:count].sum(), out[count:].mean(), passed])
    print_heading("Standards", "Substitutes among ten", "Left out", "Sound left out", "Substitute labelled")
    for (name, count), runs in found.items():
        caught, lost, passed = np.mean(runs, axis=0)
        worst = np.max(runs, axis=0)[2]
        print_row(
            name, count, f"{caught / max(count, 1):.0%}", f"{lost:.1%}", f"{passed:.1%} (worst {worst:.0%})"
        )


def seasons(seeds):
    every, years = cassava()
    print_heading("Trained up to", "Tested", "Standards", "Unknown", "RMSEP", "In interval")
    for last, year in (2010, 2011), (2011, 2012), (2011, 2013), (2012, 2013):
        model, later = specsort.train(every[years <= last]), every[years == year]
        for count in 0, *COUNTS:
            found = []
            for seed in range(5 * len(seeds)):
                order = np.random.default_rng(seed).permutation(len(later))
                each, new = moved(model, later[order[:count]]), later[order[count:]]
                given, truth = each.classify(new).quantities["tbc"], new.quantities["tbc"]
                inside = ((given.low <= truth) & (truth <= given.high)).sum() / np.isfinite(given.value).sum()
                found.append([np.isnan(given.value).mean(), _rmse(_values(each, new.y), truth), inside])
            unknown, error, inside = np.mean(found, axis=0)
            print_row(
                last,
                year,
                count,
                f"{unknown:.1%} (worst {np.max(found, axis=0)[0]:.0%})",
                f"{error:.2f}",
                f"{inside:.1%}",
            )


def cost(seeds):
    print_heading("Model", "Spectra", "Parent, µs each", "Moved", "Ratio")
    for name, prepare in ("classes", thirds), ("a quantity", only):
        first, second = (prepare(corn(each), "protein") for each in ("m5", "mp5"))
        model = specsort.train(first)
        both = {"parent": model, "moved": model.transfer(second[::8], first[::8])}
        for count in 1, 8000:
            y = np.resize(second.y, (count, len(model.x)))
            times = side_by_side({key: partial(each.classify, y) for key, each in both.items()})
            each = [f"{seconds / count * 1e6:.1f}" for seconds in times.values()]
            print_row(name, count, *each, f"{times['moved'] / times['parent']:.2f}")


def run(parts, seeds):
    for part in parts:
        {"errors": errors, "classes": classes, "wrong": wrong, "seasons": seasons, "cost": cost}[part](seeds)
