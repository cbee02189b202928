"""Whole commands, from the start of the process to its end, on made-up spectra of 971 points.

The peer of `classify` is a script that loads a pickled chemotools and scikit-learn pipeline, reads the
same file with NumPy and prints its predictions. A first run starts with an empty kernel cache.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import joblib

from benchmarks.harness import Figure, side_by_side
from benchmarks.inputs import synthetic, table
from benchmarks.peers import cabbage_pipeline
from tests.serving import STARTING, process

PEER = """
import sys, joblib, numpy
y = numpy.loadtxt(sys.argv[1], delimiter=",", skiprows=1, usecols=range(2, 973), ndmin=2)
print(*joblib.load("pipeline.joblib").predict(y), sep="\\n")
"""


def python(folder, *arguments, **environment):
    """Seconds that the interpreter took."""
    started = time.perf_counter()
    command = [sys.executable, *arguments]
    subprocess.run(command, cwd=folder, env=os.environ | environment, check=True, capture_output=True)
    return time.perf_counter() - started


def until_ready(*arguments, **environment):
    started = time.perf_counter()
    with process(*arguments, "--port", 0, stderr=subprocess.DEVNULL, **environment) as api:
        api.http.get(f"{api.url}/health").raise_for_status()
        return time.perf_counter() - started


def until_page(*arguments, **environment):
    """The demo's page answers while its models are still being trained."""
    started = time.perf_counter()
    with process(*arguments, "--port", 0, stderr=subprocess.DEVNULL, cue=STARTING, **environment) as api:
        api.http.get(api.url).raise_for_status()
        return time.perf_counter() - started


def run():
    with tempfile.TemporaryDirectory() as folder:
        specsort = partial(python, folder, "-m", "specsort")
        for count in (1, 160, 1600):
            Path(folder, f"{count}.csv").write_bytes(table(synthetic(count, seed=count)))
        joblib.dump(cabbage_pipeline(synthetic(160, seed=160)), Path(folder, "pipeline.joblib"))
        specsort("train", "160.csv", "--recipe", "cabbage", "-o", "m.specsort")

        yield Figure("`--help`", min(specsort("--help") for _ in range(5)))
        for count, what in ((1, "one spectrum"), (1600, "1,600 spectra")):
            ours = partial(specsort, "classify", "m.specsort", f"{count}.csv")
            times = side_by_side(
                {"ours": ours, "peer": partial(python, folder, "-c", PEER, f"{count}.csv")}, 3
            )
            yield Figure(f"`classify`, {what}", times["ours"], "scikit-learn script", times["peer"])
        first = specsort("classify", "m.specsort", "1.csv", NUMBA_CACHE_DIR=f"{folder}/cache")
        yield Figure("`classify`, first run", first)

        for count in (160, 1600):
            file = f"{count}.csv"
            for name, arguments in {
                "inspect": ["inspect", file],
                "train": ["train", file, "-o", "auto.specsort"],
                "train --recipe cabbage": ["train", file, "--recipe", "cabbage", "-o", "m.specsort"],
                "evaluate": ["evaluate", "m.specsort", file],
                "cluster": ["cluster", "m.specsort", file],
            }.items():
                yield Figure(f"`{name}`, {count:,} spectra", min(specsort(*arguments) for _ in range(2)))

        serve, demo = ("serve", "--data-dir", f"{folder}/serve"), ("demo", "--data-dir", f"{folder}/demo")
        yield Figure("`serve`, until it answers", min(until_ready(*serve) for _ in range(2)))
        page = until_page("demo", "--data-dir", f"{folder}/page", NUMBA_CACHE_DIR=f"{folder}/empty")
        yield Figure("`demo`, first run, until its page answers", page)
        yield Figure(
            "`demo`, first run, until it measures", until_ready(*demo, NUMBA_CACHE_DIR=f"{folder}/new")
        )
        yield Figure("`demo`, later runs", until_ready(*demo, NUMBA_CACHE_DIR=f"{folder}/new"))
