"""`specsort.train` on synthetic spectra: the final fit, the validation folds, the gate and the freezing.

The peer fits and cross-validates SNV, smoothing, PCA and LDA with scikit-learn on the same folds, and has no
gate. Memory is the peak that training allocates, as a multiple of the table. [Accuracy](accuracy.md) times
`auto` against a grid search. `fruit` gets a smaller set: LS-SVM's time grows with the cube of the spectra.
"""

import time
import tracemalloc
from collections.abc import Iterator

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


def with_scikit_learn(spectra):
    smoothing = FunctionTransformer(savgol_filter, kw_args={"window_length": 11, "polyorder": 2})
    pipeline = make_pipeline(StandardNormalVariate(), smoothing, PCA(15), LinearDiscriminantAnalysis())
    folds = Dataset.of(spectra).folds(10 if len(spectra) < 400 else 5)
    cross_val_predict(pipeline, spectra.y, spectra.labels, cv=folds)
    pipeline.fit(spectra.y, spectra.labels)


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def figure(spectra, recipe, watch_memory=False):
    work, note = f"Train `{recipe}` on {len(spectra):,} x {len(spectra.x):,}", ""
    if watch_memory:
        tracemalloc.start()
    ours = seconds(train, spectra, recipe)
    if watch_memory:
        note = f"memory {tracemalloc.get_traced_memory()[1] / spectra.y.nbytes:.1f} times the table"
        tracemalloc.stop()
    if recipe != "pca-lda":
        return Figure(work, ours, note=note)
    return Figure(work, ours, "scikit-learn + chemotools", seconds(with_scikit_learn, spectra), note)


def run() -> Iterator[Figure]:
    for recipe in CLASS_RECIPES:
        train(synthetic(16, 60), recipe)  # loads the kernels
    for recipe in CLASS_RECIPES:
        yield figure(synthetic(160), recipe)
        yield figure(synthetic(320 if recipe == "fruit" else 1600), recipe)
    large = synthetic(10_000, 2000)
    for recipe in "pca-lda", "auto":
        yield figure(large, recipe, watch_memory=True)
