import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.signal import savgol_filter
from sklearn import decomposition, discriminant_analysis
from sklearn.utils.estimator_checks import check_estimator

from specsort_models.errors import RecipeError
from specsort_models.features.lda import LDA
from specsort_models.features.nearest_mean import NearestMean
from specsort_models.features.pca import PCA
from specsort_models.fitting import algebra
from specsort_models.preprocessing.crop import Crop
from specsort_models.preprocessing.detrend import Detrend
from specsort_models.preprocessing.msc import MSC
from specsort_models.preprocessing.savitzky_golay import SavitzkyGolay
from specsort_models.preprocessing.snv import SNV
from tests.runtime.samples import X, synthetic
from tests.support import known_answers

SPECTRA = synthetic()
Y = SPECTRA.y


@pytest.mark.parametrize(
    "step", [Crop(), SNV(), MSC(), Detrend(), SavitzkyGolay(1, 0), PCA(), LDA(), NearestMean()], ids=repr
)
def test_estimator_checks(step):
    results = check_estimator(step, on_skip=None, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_known_answers():
    vectors = known_answers()
    values, labels = vectors["spectra"]["values"], vectors["spectra"]["labels"]
    pca = PCA(3).fit(values)
    found = {
        "msc": MSC().fit_transform(values),
        "snv": SNV().fit_transform(values),
        "detrend_degree_2": Detrend().fit_transform(values),
        "savgol_window_5_degree_2": SavitzkyGolay(5).fit_transform(values),
        "pca_3_scores": pca.transform(values),
        "lda_scores": LDA().fit_transform(pca.transform(values), labels),
    }
    for name, result in found.items():
        assert_allclose(result[:2], vectors["linear_steps"][name], rtol=1e-8, atol=1e-10, err_msg=name)
    assert_allclose(pca.explained_variance_, vectors["linear_steps"]["pca_3_variances"], rtol=1e-8)


@pytest.mark.filterwarnings("ignore:.*invalid escape sequence")
def test_preprocessing_matches_chemotools():
    from chemotools import baseline, derivative, scatter

    pairs = [
        (MSC(), scatter.MultiplicativeScatterCorrection(), 1),
        # chemotools divides the variance by p, and we by p - 1.
        (SNV(), scatter.StandardNormalVariate(), np.sqrt(1 - 1 / len(X))),
        (Detrend(2), baseline.PolynomialCorrection(order=2), 1),
        (SavitzkyGolay(15, 3, 2), derivative.SavitzkyGolay(15, 3, 2, mode="interp"), 1),
    ]
    for ours, theirs, factor in pairs:
        assert_allclose(ours.fit_transform(Y), theirs.fit_transform(Y) * factor, atol=1e-10)


@given(half=st.integers(2, 20), degree=st.integers(0, 4), order=st.integers(0, 4), spare=st.integers(0, 30))
def test_savitzky_golay_matches_scipy_and_pulls_back(half, degree, order, spare):
    window, order = 2 * half + 1, min(order, degree)
    y = Y[:3, : window + spare]
    step = SavitzkyGolay(window, degree, order).fit(y)
    assert_allclose(step.transform(y), savgol_filter(y, window, degree, order), atol=1e-9)
    assert_allclose(y @ step.pull_back(y).T, step.transform(y) @ y.T, atol=1e-9)


def test_detrend_follows_an_uneven_axis():
    axis = 1e7 / X
    assert_allclose(Detrend(2, x_axis=axis).fit_transform([1e-8 * axis**2 - axis]), 0, atol=1e-9)


def test_crop_takes_ends_in_either_order_and_leaves_ranges_out():
    crop = Crop(1050, 1000, exclude=[[1030, 1020]], x_axis=X)
    assert crop.fit_transform([X]).tolist() == [[1000, 1010, 1040, 1050]]
    with pytest.raises(RecipeError, match="1000 to 2500"):
        Crop(1, 2, x_axis=X).fit([X])


def test_spectra_that_cannot_be_normalised_become_flat():
    assert not SNV().fit_transform([np.full(len(X), 0.1)]).any()
    assert_allclose(MSC().fit(Y).transform(-Y), Y.mean())


@pytest.mark.parametrize(("rows", "exact_up_to"), [(20, 1200), (300, 1200), (300, 50)])
def test_pca_matches_scikit_learn(rows, exact_up_to, monkeypatch):
    monkeypatch.setattr(algebra, "_EXACT_UP_TO", exact_up_to)
    y = synthetic(rows, 1).y
    ours, theirs = PCA(6).fit(y), decomposition.PCA(6, svd_solver="full").fit(y)
    assert_allclose(ours.transform(y), theirs.transform(y), atol=1e-8)
    assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)


def test_pca_drops_components_without_variance():
    assert PCA(5).fit(np.tile(Y[:3], (4, 1))).components_.shape == (2, len(X))


def test_lda_then_nearest_mean_is_the_linear_discriminant_rule():
    close = synthetic(90, 1, contrast=0.01)
    scores = PCA(6).fit_transform(close.y)
    projected = LDA().fit_transform(scores, close.labels)
    expected = discriminant_analysis.LinearDiscriminantAnalysis().fit(scores, close.labels).predict(scores)
    assert (expected != close.labels).any()
    assert (NearestMean().fit(projected, close.labels).predict(projected) == expected).all()
