"""How soon drift is announced, and how often without cause: python -m benchmarks.accuracy.drift [RUNS]

A run is a stream of lots of one sample each, judged after every lot. The first 40 are as in training.
"""

import sys
import warnings
from statistics import median

import numpy as np

import specsort
from benchmarks.accuracy.sets import labelled, print_heading, print_row
from specsort.drift.lots import score_of
from specsort.drift.rule import BASELINE, RECENT, Lot, judge
from specsort_drivers.simulators.antaris import GRID
from specsort_drivers.simulators.synthetic import MILK
from specsort_drivers.simulators.unit import IDEAL, Unit
from tests.seasons import cassava, corn

QUIET_LOTS = 200
RAMPS = {"shift": 0.3, "gain": 0.6, "baseline": 4e-4, "blur": 6}


def scores(model, spectra):
    """One for each sample, in the order of the data."""
    found = np.array([score_of(answer) for answer in model.classify(spectra).records()])
    return [float(np.median(found[spectra.samples == name])) for name in dict.fromkeys(spectra.samples)]


def alarms(stream, start=1):
    for count in range(start, len(stream) + 1):
        seen = stream[:count]
        lots = [Lot("", score) for score in seen[:BASELINE] + seen[BASELINE:][-RECENT:]]
        yield judge(lots).status in ("moved", "unsuited")


def delay(usual, changed):
    """The changed lots that passed until the alarm, and the unknown ones among them."""
    found = (count for count, alarm in enumerate(alarms(usual + changed, len(usual) + 1), 1) if alarm)
    count = next(found, None)
    return count and (count, sum(score > 1 for score in changed[:count]))


def print_delays(name, runs, share):
    caught = [run for run in runs if run]
    figures = [median(each) for each in zip(*caught, strict=True)] or ["", ""]
    print_row(name, f"{share:.0%}", f"{len(caught)} of {len(runs)}", *figures)


def print_false_alarms(name, streams):
    runs = [list(alarms(stream)) for stream in streams]
    looks = np.concatenate(runs)
    print_row(name, len(looks), f"{sum(map(any, runs))} of {len(runs)}", f"{looks.mean():.2%}")


def milk(model, units, random):
    rows = [
        MILK.absorbance(GRID, random.choice(MILK.classes), str(random.random()), random, unit)
        for unit in units
    ]
    return [score_of(answer) for answer in model.classify(rows).records()]


def split(spectra, count, random):
    """A model of that many samples, and the other samples."""
    learnt = np.isin(spectra.samples, random.permutation(np.unique(spectra.samples))[:count])
    return specsort.train(spectra[learnt], "pls" if spectra.labels is None else "pca-lda"), ~learnt


def main(runs=20):
    warnings.simplefilter("ignore")
    random, instruments, seasons = np.random.default_rng(1), corn(), cassava()
    model = specsort.train(MILK.training_set(GRID, "absorbance", 0), "pca-lda")

    def shuffled(values):
        return random.permutation(values).tolist()

    print_heading("Change", "Unknown after it", "Announced", "Lots until then", "Unknown among them")
    for name, end in RAMPS.items():
        units = [Unit(**{name: getattr(IDEAL, name) + end * step / 200}) for step in range(200)]
        streams = [milk(model, [IDEAL] * BASELINE + units, random) for _ in range(runs)]
        found = [delay(stream[:BASELINE], stream[BASELINE:]) for stream in streams]
        print_delays(
            f"Simulated {name}, growing over 200 lots", found, np.mean(np.array(streams)[:, -20:] > 1)
        )
    pairs = [(instruments, *pair) for pair in (("m5", "mp5"), ("mp5", "mp6"), ("mp6", "m5"))]
    pairs += [(seasons, str(year), str(year + 1)) for year in range(2009, 2013)]
    for parts, first, second in pairs:
        found, later = [], []
        for _ in range(runs):
            own, rest = split(parts[first], len(parts[first]) * 3 // 5, random)
            changed = scores(own, parts[second][rest] if parts is instruments else parts[second])
            found.append(delay(shuffled(scores(own, parts[first][rest])), shuffled(changed)))
            later += changed
        name = "Corn" if parts is instruments else "Cassava"
        print_delays(f"{name}, {first} to {second}", found, np.mean(np.array(later) > 1))

    print_heading("No change", "Lots", "Runs with an alarm", "Time in alarm")
    quiet = [milk(model, [IDEAL] * QUIET_LOTS, random) for _ in range(runs)]
    print_false_alarms("Simulated", quiet)
    print_false_alarms(
        "Simulated, 3% foreign lots",
        [np.where(random.random(QUIET_LOTS) < 0.03, 99, each).tolist() for each in quiet],
    )
    real = {"Corn": instruments.values(), "Cassava": seasons.values()}
    real |= {name: [labelled(name)] for name in ("meat", "mango", "sorghum")}
    for name, parts in real.items():
        streams = []
        for part in list(parts) * max(1, runs // len(parts)):
            own, rest = split(part, len(set(part.samples)) // 2, random)
            streams.append(scores(own, part[rest]))
        print_false_alarms(f"{name}, shuffled", list(map(shuffled, streams)))
        print_false_alarms(f"{name}, in the file's order", streams)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
