"""A chemometrician's grid search in scikit-learn: ten preprocessings, each with PLS-DA, PCA-LDA and an SVM.

A family fits once, and returns one row of predicted classes for each of its settings, simplest first.
"""

from itertools import product

import numpy as np
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

_SIZES = np.array([1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40])
_GAMMAS, _COSTS = np.logspace(-3, 0, 4), np.logspace(0, 5, 6)


def folds(truth, samples, seed):
    return list(StratifiedGroupKFold(5, shuffle=True, random_state=seed).split(truth, truth, samples))


def balanced_accuracy(truth, named):
    """Of each row of `named`."""
    sizes = np.bincount(truth)
    return (named == truth) @ (1 / sizes[truth]) / np.count_nonzero(sizes)


def preprocessings(y):
    """Each treats a spectrum alone, so it may come before the split."""

    def snv(values):
        return (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)

    plain = [savgol_filter(y, 15, 2, order) for order in (1, 2)]
    scaled = [snv(savgol_filter(y, window, 2, order)) for order, window in product((1, 2), (7, 15, 31))]
    return [y, snv(y), *plain, *scaled]


def pls_da(known, truth, new):
    classes = np.unique(truth)
    targets, unit = np.equal.outer(truth, classes).astype(float), known.std(axis=0).mean()
    pls = PLSRegression(min(_SIZES[-1], len(known) - 1), scale=False).fit(known / unit, targets)
    terms = pls.transform(new / unit).T[:, :, None] * pls.y_loadings_.T[:, None]
    scores = targets.mean(axis=0) + terms.cumsum(axis=0)[np.minimum(_SIZES, len(terms)) - 1]
    return classes[scores.argmax(axis=2)]


def pca_lda(known, truth, new):
    classes = len(np.unique(truth))
    pca = PCA(min(_SIZES[-1], len(known) - classes - 1), svd_solver="full")
    known, new = pca.fit_transform(known), pca.transform(new)
    lda = LinearDiscriminantAnalysis(priors=np.ones(classes) / classes)
    return np.array([lda.fit(known[:, :size], truth).predict(new[:, :size]) for size in _SIZES])


def svm(known, truth, new):
    """On autoscaled points, with a Gaussian kernel whose width grows with their number."""
    both = np.vstack([known, new]) / known.std()
    both = StandardScaler().fit(both[: len(known)]).transform(both)
    squares = pairwise_distances(both, both[: len(known)]) ** 2 / both.shape[1]
    kernels = (np.split(np.exp(-gamma * squares), [len(known)]) for gamma in _GAMMAS)
    machines = [SVC(C=cost, kernel="precomputed", class_weight="balanced") for cost in _COSTS]
    return np.array([each.fit(own, truth).predict(other) for own, other in kernels for each in machines])


def search(views, truth, samples, train, test, seed):
    """The classes of `test`, by what does best on folds within `train`. A tie goes to the simpler."""
    inner = [(train[a], train[b]) for a, b in folds(truth[train], samples[train], seed)]
    expected, tried = np.concatenate([truth[b] for _, b in inner]), []
    for family, view in product((pls_da, pca_lda, svm), views):
        named = np.hstack([family(view[a], truth[a], view[b]) for a, b in inner])
        accuracies = balanced_accuracy(expected, named).round(10)
        tried.append((accuracies.max(), accuracies.argmax(), family, view))
    _, setting, family, view = max(tried, key=lambda each: each[0])
    return family(view[train], truth[train], view[test])[setting]
