"""`specsort.train` on synthetic spectra: the outlier search, the final fit, the folds and the freezing.

Times are CPU seconds. `auto` meets the released version, which has no test of fit and no outlier search:
commit 75d2996, or the folder that `SPECSORT_RELEASED` names. For `pca-lda` the peer fits and cross-validates
SNV, smoothing, PCA and LDA with scikit-learn on the same folds. It too lacks both, and also the search for
replicates and the gate, whose own PCA in each fold costs as much as the recipe's. `TRAINING_SIZES=small`
leaves out the sets of 5,000 and 10,000, which take most of the time.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from chemotools.scatter import StandardNormalVariate
from scipy.signal import savgol_filter
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from benchmarks.harness import Figure
from benchmarks.inputs import CLASS_RECIPES, synthetic
from specsort_models.training import Dataset, train

RELEASED = "75d2996"
# Run with a version's `models` folder as the working directory, from which Python then imports.
_TIMING = """
import resource, sys, time
import numpy as np
from specsort_models.spectra import Spectra
from specsort_models.training import train

spectra = Spectra(**np.load(sys.argv[1]))
train(spectra[:40].replace(labels=np.arange(40) // 20), "auto")  # false labels load the kernel members too
start = time.process_time()
train(spectra, "auto")
print(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
"""


def with_scikit_learn(spectra, folds):
    smoothing = FunctionTransformer(savgol_filter, kw_args={"window_length": 11, "polyorder": 2})
    pipeline = make_pipeline(StandardNormalVariate(), smoothing, PCA(15), LinearDiscriminantAnalysis())
    cross_val_predict(pipeline, spectra.y, spectra.labels, cv=folds)
    pipeline.fit(spectra.y, spectra.labels)


def seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def title(what, spectra):
    return f"Train {what} on {len(spectra):,} x {len(spectra.x):,}"


def against_released(spectra):
    root = Path(__file__).resolve().parents[1]
    with tempfile.TemporaryDirectory() as folder:
        if not (released := os.environ.get("SPECSORT_RELEASED")):
            archive = subprocess.check_output(["git", "archive", RELEASED, "models"], cwd=root)
            subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        np.savez(path := Path(folder, "spectra.npz"), x=spectra.x, y=spectra.y, labels=spectra.labels)
        (ours, memory), (theirs, their_memory) = (
            subprocess.check_output([sys.executable, "-c", _TIMING, path], cwd=version / "models").split()
            for version in (root, Path(released or folder))
        )
    note = f"peak memory {int(memory):,} MB against {int(their_memory):,}"
    return Figure(title("`auto`", spectra), float(ours), "the released version", float(theirs), note)


def against_scikit_learn(spectra, rounds):
    folds = Dataset.of(spectra).folds(10 if len(spectra) < 400 else 5)
    turns = [
        (seconds(train, spectra, "pca-lda"), seconds(with_scikit_learn, spectra, folds))
        for _ in range(rounds)
    ]
    ours, theirs = np.min(turns, axis=0)
    return Figure(title("`pca-lda`", spectra), ours, "scikit-learn + chemotools", theirs)


def alone(what, spectra, recipe):
    train(spectra[:40], recipe)  # loads the kernels
    return Figure(title(what, spectra), seconds(train, spectra, recipe))


def run() -> Iterator[Figure]:
    for spectra in synthetic(160), synthetic(1600):
        yield against_released(spectra)
        yield against_scikit_learn(spectra, rounds=4)
    yield alone("one class", spectra.replace(labels="genuine"), "auto")
    amounts = {"band": spectra.y[:, 300] / spectra.y.mean(axis=1)}
    yield alone("a quantity", spectra.replace(labels=None, quantities=amounts), "auto")
    for recipe in (name for name in CLASS_RECIPES if name not in ("auto", "pca-lda")):
        yield alone(f"`{recipe}`", spectra, recipe)
    if os.environ.get("TRAINING_SIZES") != "small":
        yield alone("`fruit`", synthetic(5000), "fruit")
        yield against_scikit_learn(large := synthetic(10_000, 2000), rounds=1)
        yield against_released(large)
