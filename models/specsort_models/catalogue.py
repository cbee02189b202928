"""Every method by name. A line here makes an estimator importable from the package and usable in recipes."""

from importlib import import_module
from typing import Any

METHODS = {
    "Crop": "specsort_models.preprocessing.crop",
    "SNV": "specsort_models.preprocessing.snv",
    "MSC": "specsort_models.preprocessing.msc",
    "Detrend": "specsort_models.preprocessing.detrend",
    "SavitzkyGolay": "specsort_models.preprocessing.savitzky_golay",
    "PCA": "specsort_models.features.pca",
    "LDA": "specsort_models.features.lda",
    "Auto": "specsort_models.auto.estimator",
    "AutoRegressor": "specsort_models.auto.regression",
    "NearestMean": "specsort_models.features.nearest_mean",
    "SPA": "specsort_models.bands.spa",
    "LoadingPeaks": "specsort_models.bands.loadings",
    "FCM": "specsort_models.fuzzy.estimators",
    "GK": "specsort_models.fuzzy.estimators",
    "IPCM": "specsort_models.fuzzy.estimators",
    "GKIPCM": "specsort_models.fuzzy.estimators",
    "FGNC": "specsort_models.fuzzy.estimators",
    "NDCM": "specsort_models.fuzzy.estimators",
    "KHM": "specsort_models.fuzzy.estimators",
    "FKHM": "specsort_models.fuzzy.estimators",
    "FKCN": "specsort_models.fuzzy.estimators",
    "FKHKCN": "specsort_models.fuzzy.estimators",
    "DDSIMCA": "specsort_models.classifiers.ddsimca",
    "PLSDA": "specsort_models.classifiers.plsda",
    "PLS": "specsort_models.regressors.pls",
    "LSSVM": "specsort_models.classifiers.lssvm",
    "BPANN": "specsort_models.classifiers.networks",
    "PSOBPANN": "specsort_models.classifiers.networks",
    "EELM": "specsort_models.classifiers.eelm",
}


def estimator(name: str) -> Any:
    """The estimator class of that name. Importing it is what loads scikit-learn."""
    return getattr(import_module(METHODS[name]), name)
