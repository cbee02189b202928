import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax, softmax
from skfuzzy import cmeans
from sklearn.datasets import load_iris

import specsort_models
from specsort_models import FCM, GK, KHM, NDCM
from specsort_models.errors import DataError
from tests.methods import naive
from tests.support import known_answers

NAMES = ["FCM", "GK", "IPCM", "GKIPCM", "FGNC", "NDCM", "KHM", "FKHM", "FKCN", "FKHKCN"]
every_method = pytest.mark.parametrize("name", NAMES)


def method(name, m=2.0, **options):
    return getattr(specsort_models, name)(**options, **({} if name == "KHM" else {"m": m}))


def blobs(n=60, d=3, c=3, seed=0):
    random = np.random.default_rng(seed)
    means, labels = random.normal(0, 4, (c, d)), np.arange(n) % c
    return means[labels] + random.normal(size=(n, d)), labels, means + random.normal(0, 0.5, (c, d))


@pytest.mark.parametrize("iterations", [1, 10])
@pytest.mark.parametrize("case", range(12))
def test_known_answers(case, iterations):
    vectors = known_answers()
    case = vectors["clustering"][case]
    estimator = getattr(specsort_models, case["method"].upper())
    fit = estimator(init=vectors["initial_centres"], max_iter=iterations, tol=0, **case["parameters"])
    fit.fit(vectors["data"])
    state = {
        "centres": lambda: fit.cluster_centers_,
        "sigma2_projected": lambda: fit.head_.sigma2,
    }
    outputs = {
        "membership": fit.predict_membership,
        "cluster": fit.predict,
        "log_typicality": lambda x: fit.predict_log_typicality(x),
        "typicality": lambda x: np.exp(fit.predict_log_typicality(x)),
        "noise": lambda x: fit.predict_noise(x),
    }
    for key, expected in case["after"][str(iterations)].items():
        if key in ("data", "queries"):
            for output, values in expected.items():
                assert_allclose(outputs[output](vectors[key]), values, rtol=1e-8, atol=1e-10)
        else:
            found = state[key]() if key in state else getattr(fit, f"{key}_")
            assert_allclose(found, expected, rtol=1e-8, atol=1e-10)
    assert fit.n_iter_ == iterations
    assert_allclose(fit.sigma2_, vectors["sigma2"])


@pytest.mark.parametrize("m", [1.5, 2.0, 2.5])
def test_fcm_matches_scikit_fuzzy(m):
    x, _, start = blobs(700, 5, 4)
    first = naive.share(naive.euclidean(x, start, 1), m)
    centres, u, *_ = cmeans(x.T, 4, m, error=0, maxiter=12, init=first)
    ours = FCM(n_clusters=4, m=m, max_iter=12, tol=0, init=start).fit(x)
    assert_allclose(ours.cluster_centers_, centres, rtol=1e-9)
    assert_allclose(ours.membership_, u.T, rtol=1e-8)


@every_method
@given(st.integers(200, 600), st.integers(1, 7), st.integers(2, 5), st.sampled_from([1.6, 2.0, 3.0]))
def test_matches_plain_numpy_across_tiles(name, n, d, c, m):
    x, _, start = blobs(n, d, c, seed=n)
    fit = method(name, m, init=start, max_iter=3, tol=0).fit(x)
    assert_allclose(fit.cluster_centers_, naive.centres(name, x, start, 3, m), rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize(
    ("name", "percent"),
    list(zip(NAMES, [89.33, 90.0, 91.33, 94.67, 92.67, 98.0, 88.67, 88.67, 89.33, 89.33], strict=True)),
)
def test_iris(name, percent):
    x, y = load_iris(return_X_y=True)
    assert 100 * np.mean(method(name).fit(x, y).labels_ == y) == pytest.approx(percent, abs=0.01)


def test_khm_with_power_two_is_fcm():
    x, _, start = blobs()
    assert_allclose(KHM(p=2, init=start).fit(x).cluster_centers_, FCM(init=start).fit(x).cluster_centers_)


@every_method
@pytest.mark.parametrize("scale", [1e-40, 1e40])
def test_units_and_origin_do_not_matter(name, scale):
    x, labels, _ = blobs()
    plain, scaled = method(name).fit(x, labels), method(name).fit((x + 100) * scale, labels)
    assert_allclose(scaled.membership_, plain.membership_, atol=1e-8)
    assert scaled.n_iter_ == plain.n_iter_


def test_a_centre_whose_weights_all_underflow_moves_as_in_logarithms():
    x, _, start = blobs(600)
    start[2] = 5000
    log_u = log_softmax(-100 * np.log(naive.euclidean(x, start, 1)), axis=0)
    assert np.exp(log_u[2]).max() == 0
    fit = FCM(m=1.01, init=start, max_iter=1).fit(x)
    assert_allclose(fit.cluster_centers_, softmax(1.01 * log_u, axis=1) @ x, rtol=1e-8)


def awkward_sets():
    x = blobs()[0]
    yield "points on the centres", x[:3], x[:3]
    yield "duplicates", np.repeat(x[:3], 100, axis=0), x[:3]
    yield "fewer distinct points than clusters", np.repeat(x[:2], 5, axis=0), x[:3]
    yield "on a line", x[:, :1] * [1, 2, 3], x[:3, :1] * [1, 2, 3]
    yield "constant feature", x * [1, 1, 0], x[:3] * [1, 1, 0]
    yield "coincident centres", x, x[[0, 0, 1]]
    yield "a far centre", x, x[:3] * [[1], [1], [1e9]]
    yield "an outlier", np.vstack([x, [1e12] * 3]), x[:3]
    yield "more features than points", blobs(6, 12)[0], blobs(6, 12)[2]


@every_method
@pytest.mark.parametrize("m", [1.01, 2.0, 30.0])
def test_degenerate_input_gives_finite_answers(name, m):
    for what, x, start in awkward_sets():
        fit = method(name, m, init=start).fit(x)
        far = fit.predict_membership(np.full((1, x.shape[1]), 1e100))
        assert np.isfinite(fit.cluster_centers_).all(), what
        for u in (fit.membership_, far):
            assert (u >= 0).all(), what
            assert (u.sum(axis=1) <= 1 + 1e-9).all(), what


@pytest.mark.parametrize(
    ("estimator", "x", "message"),
    [
        (FCM(), np.full((9, 2), 0.1), "all the same"),
        (FCM(), np.array([[0, np.nan], [1, 2]]), "NaN"),
        (FCM(), np.eye(3) * 1e200, "rescale"),
        (FCM(4), np.eye(3), "4 clusters need"),
        (FCM(m=1), np.eye(3), "m must be a number from 1.01"),
        (FCM(m="2"), np.eye(3), "m must be a number"),
        (FCM(max_iter=0), np.eye(3), "max_iter must be a whole number"),
        (GK(2, init=np.eye(3)), np.eye(3), "init must hold 2 centres of 3"),
    ],
)
def test_refusals_name_the_cause(estimator, x, message):
    with pytest.raises(DataError, match=message):
        estimator.fit(x)


def test_warnings():
    x, labels, start = blobs()
    assert FCM().fit(x, labels).warnings_ == []
    assert "not converged after 1" in FCM(max_iter=1).fit(x).warnings_[0]
    assert "coincide" in FCM(init=start[[0, 0, 1]]).fit(x).warnings_[0]
    assert "no more points than features" in NDCM().fit(blobs(6, 12)[0]).warnings_[-1]


@every_method
def test_clusters_take_the_order_of_the_classes(name):
    x, labels, start = blobs(seed=3)
    assert_array_equal(method(name, init=start[[1, 2, 0]]).fit(x, labels).labels_, labels)


@every_method
@pytest.mark.parametrize("m", [1.2, 2.0])
def test_float32_agrees_with_float64(name, m):
    x, labels, _ = blobs(700)
    head = method(name, m).fit(x * 1e-4, labels).head_
    columns = x.T.copy() * 1e-4
    exact, single = head.apply(columns), head.astype(np.float32).apply(columns.astype(np.float32))
    assert single.membership.dtype == np.float32
    assert_allclose(single.membership, exact.membership, atol=2e-4)
    assert_allclose(single.scores, exact.scores, rtol=1e-3)
