import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import make_blobs, make_circles

from specsort_models import BPANN, EELM, LSSVM, PLSDA, PSOBPANN
from specsort_models.classifiers import search
from specsort_models.classifiers.networks import Network
from specsort_models.errors import DataError
from tests.support import known_answers

X, Y = make_blobs(60, 5, centers=3, cluster_std=3, random_state=0)


@pytest.fixture(scope="module")
def vectors():
    return known_answers()


def close(found, expected):
    assert_allclose(found, expected, rtol=1e-8, atol=1e-10)


def test_lssvm_known_answers(vectors):
    known = vectors["lssvm"]
    fit = LSSVM(known["gamma"], known["kernel_sigma2"], standardise=False).fit(
        vectors["data"], vectors["labels"]
    )
    close(fit.dual_coef_, known["alpha"])
    close(fit.intercept_, known["bias"])
    close(fit.held_out_scores_, known["leave_one_out_scores"])
    close(fit.cost_, known["leave_one_out_cost"])
    close(fit.class_scores(vectors["queries"]), known["query_scores"])


def test_plsda_known_answers(vectors):
    values, labels = vectors["spectra"]["values"], vectors["spectra"]["labels"]
    close(PLSDA(2).fit(values, labels).class_scores(values[:2]), vectors["linear_steps"]["plsda_2_scores"])


def test_schedules_known_answers(vectors):
    close(search.chemotaxis_constants(1), list(vectors["schedules"]["bcc_at_precision_1"].values()))
    for iteration, expected in vectors["schedules"]["pso_inertia_T_100"].items():
        close(search.inertia(int(iteration), 100), expected)


def test_plsda_matches_scikit_learn():
    peer = PLSRegression(3, scale=False, tol=1e-22, max_iter=5000).fit(X, np.eye(3)[Y])
    assert_allclose(PLSDA(3).fit(X, Y).class_scores(X), peer.predict(X), atol=1e-7)


def test_plsda_stops_where_the_rank_runs_out():
    fit = PLSDA(10).fit(np.tile(X[:, :2], 6), Y)
    assert fit.n_components_ == 2
    assert np.isfinite(fit.coef_).all()


def test_lssvm_leaves_whole_samples_out_exactly():
    groups = np.random.default_rng(0).integers(20, size=len(X))
    fit = LSSVM(30, 40, standardise=False).fit(X, Y, groups=groups)
    for group in np.unique(groups):
        out = groups == group
        refit = LSSVM(30, 40, standardise=False).fit(X[~out], Y[~out])
        assert_allclose(fit.held_out_scores_[out], refit.class_scores(X[out]), atol=1e-9)


def test_lssvm_scores_follow_the_formula_across_tiles_and_in_float32():
    fit, points = LSSVM(10, 5, standardise=False).fit(X, Y), make_blobs(700, 5, random_state=0)[0]
    expected = np.exp(-cdist(points, X, "sqeuclidean") / 5) @ fit.dual_coef_ + fit.intercept_
    assert_allclose(fit.class_scores(points), expected, atol=1e-12)
    single = (
        fit.freeze().head.astype(np.float32).apply((points - X.mean(axis=0)).T.astype(np.float32, order="C"))
    )
    assert single.scores.dtype == np.float32
    assert_allclose(single.scores.T, expected, atol=1e-4)


@pytest.mark.parametrize("how", ["grid", "bcc"])
def test_tuning_is_as_good_as_an_exhaustive_search(how):
    costs = [LSSVM(10.0**g, 5 * 10.0**s).fit(X, Y).cost_ for g in range(-2, 7) for s in range(-2, 5)]
    assert LSSVM(search=how).fit(X, Y).cost_ <= min(costs) * 1.03
    assert LSSVM(gamma=7, search=how).fit(X, Y).gamma_ == 7


def test_searches_find_a_known_minimum():
    def bowl(point):
        return float(np.sum((point - [1.25, -0.5]) ** 2))

    box, random = (np.array([-2.0, -2]), np.array([6.0, 4])), np.random.default_rng(0)
    assert_allclose(search.two_step_grid(bowl, *box), [1.25, -0.5])
    assert_allclose(search.bacterial_colony(bowl, *box, random), [1.25, -0.5], atol=0.02)
    assert_allclose(search.particle_swarm(bowl, 2, 30, 100, random), [1.25, -0.5], atol=1e-4)


def test_network_error_and_gradient():
    network = Network(X.T.copy(), np.eye(3)[Y].T, hidden=4)
    weights = np.random.default_rng(0).uniform(-0.5, 0.5, network.size)
    first, first_bias, second, bias = network.layers(weights)
    outputs = expit(X @ first.T + first_bias) @ second.T + bias
    error, gradient = network.error_and_gradient(weights)
    assert error == pytest.approx(np.sum((outputs - np.eye(3)[Y]) ** 2) / (2 * len(X)))
    assert_allclose(gradient, approx_fprime(weights, network.error), atol=1e-5)


@pytest.mark.parametrize(
    "estimator",
    [
        LSSVM(),
        BPANN(),
        PSOBPANN(),
        EELM(),
        BPANN(single_output=True),
        BPANN("cv", max_iter=400, learning_rate=0.2),
    ],
    ids=repr,
)
def test_learns_what_no_line_separates(estimator):
    x, y = make_circles(200, noise=0.05, factor=0.3, random_state=0)
    names = np.array(["outer", "inner"])[y]
    assert estimator.fit(x[:120] * 1e-3, names[:120]).score(x[120:] * 1e-3, names[120:]) >= 0.95


def test_the_swarm_gives_descent_a_better_start():
    assert PSOBPANN(max_iter=1).fit(X, Y).loss_ < BPANN(max_iter=1).fit(X, Y).loss_ / 2


def test_a_diverging_network_keeps_its_best_weights():
    assert np.isfinite(BPANN(learning_rate=10).fit(X, Y).class_scores(X)).all()


@pytest.mark.parametrize("estimator", [PLSDA(), LSSVM(), BPANN(max_iter=50), EELM()], ids=repr)
def test_duplicates_and_constant_features_give_finite_scores(estimator):
    x = np.tile(X * [1, 1, 1, 0, 0], (2, 1))
    assert np.isfinite(estimator.fit(x, [*Y, *Y[::-1]]).class_scores(x * 1e6)).all()


def test_a_large_set_is_tuned_on_a_part_and_solved_whole(monkeypatch):
    monkeypatch.setattr("specsort_models.classifiers.lssvm._ROWS_FOR_TUNING", 30)
    tuned = LSSVM().fit(X, Y)
    fixed = LSSVM(tuned.gamma_, tuned.sigma2_).fit(X, Y)
    assert len(tuned.dual_coef_) == len(X) > 30
    assert_allclose(tuned.class_scores(X), fixed.class_scores(X))
    assert (tuned.predict(X) == Y).mean() > 0.9


@pytest.mark.parametrize(
    ("estimator", "x", "message"),
    [
        (LSSVM(search="random"), X, "grid"),
        (LSSVM(gamma=-1), X, "gamma must be"),
        (LSSVM(), np.tile(X, (101, 1)), "at most 6,000"),
        (BPANN(n_hidden=0), X, "n_hidden must be"),
        (PLSDA(), np.ones_like(X), "no direction"),
    ],
)
def test_refusals_name_the_cause(estimator, x, message):
    with pytest.raises(DataError, match=message):
        estimator.fit(x, np.resize(Y, len(x)))
