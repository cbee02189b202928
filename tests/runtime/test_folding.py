"""The frozen model against the plain pipeline and a naive gate."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import chi2

from specsort_models.runtime.measuring import filtered_spreads, measure, stencil
from specsort_models.training import Dataset, fit
from specsort_models.training.gate import fit_gate
from tests.runtime.samples import PCA_LDA, probabilities, recipe, synthetic

TRAINING, FRESH = synthetic(contrast=0.03), synthetic(21, 1, seed=1, contrast=0.03)
SLOPE = "SavitzkyGolay", {"window": 9, "derivative": 1}
CROP = "Crop", {"start": 1100, "exclude": [[1500, 1600]]}
PREPROCESSING = [
    [],
    ["SNV"],
    ["MSC"],
    ["SNV", "Detrend", SLOPE],
    [CROP, "MSC", "SavitzkyGolay"],
    [SLOPE, "SNV"],
    [CROP, SLOPE, "MSC", "Detrend"],
    ["Detrend", SLOPE],
]


@pytest.mark.parametrize("steps", PREPROCESSING, ids=str)
def test_the_folded_model_matches_the_plain_pipeline(steps):
    training = fit(TRAINING, recipe(*steps, *PCA_LDA))
    pipeline, model = training.pipeline, training.model
    learnt, truth = pipeline.features(TRAINING.y), training.data.truth
    means = np.array([learnt[truth == c].mean(axis=0) for c in range(3)])
    scores = -0.5 * ((pipeline.features(FRESH.y)[:, None] - means) ** 2).sum(axis=2)
    result = model.classify(FRESH)
    assert_allclose(
        result.membership, probabilities(scores, model.frozen.classes.decision.temperatures), atol=1e-9
    )
    known = result.verdict != "unknown"
    assert_allclose(result.confidence, np.where(known, result.membership.max(axis=1), np.nan))
    assert (result.nearest_index == scores.argmax(axis=1)).all()


def test_the_folded_cabbage_recipe_matches_its_clustering():
    training = fit(TRAINING, "cabbage")
    clustering, features = training.pipeline.steps[-1], training.pipeline.features(FRESH.y)
    head, weights, offset = clustering.freeze()
    inputs = features if weights is None else features @ weights.T + (0 if offset is None else offset)
    plain, result = head.apply(np.ascontiguousarray(inputs.T)), training.model.classify(FRESH)
    assert_allclose(result.membership, plain.membership.T, atol=1e-9)
    assert_allclose(result.typicality, np.exp(plain.log_typicality.T), atol=1e-9)
    assert result.records()[0]["typicality"].keys() == {"beef", "lamb", "pork"}


def naive_distances(train, truth, y, k):
    reference = train.mean(axis=0)

    def correct(rows):
        fits = np.polyfit(reference, rows.T, 1)
        return (rows - fits[1][:, None]) / fits[0][:, None]

    centre = correct(train).mean(axis=0)
    loadings = np.linalg.svd(correct(train) - centre)[2][:k]
    learnt, e = (correct(train) - centre) @ loadings.T, correct(y) - centre
    means = np.array([learnt[truth == c].mean(axis=0) for c in range(3)])
    within = (learnt - means[truth]).T @ (learnt - means[truth]) / (len(train) - 3)
    inverse = np.linalg.inv(within + 1e-9 * np.trace(within) / k * np.eye(k))
    gaps = (e @ loadings.T)[:, None] - means
    return ((e - e @ loadings.T @ loadings) ** 2).sum(axis=1), np.vecdot(gaps @ inverse, gaps).min(axis=1)


@pytest.mark.parametrize("samples", [24, 120])
def test_the_gate_matches_a_naive_one(samples):
    data = Dataset.of(synthetic(samples))
    unseen = np.empty((2, len(data)))
    for train, test in data.folds():
        unseen[:, test] = naive_distances(data.y[train], data.truth[train], data.y[test], 15)
    freedom = np.clip(2 * unseen.mean(axis=1) ** 2 / unseen.var(axis=1, ddof=1), 1, 250)
    weights = freedom / unseen.mean(axis=1)
    ranked = np.sort(weights @ unseen)
    tail = chi2(freedom.sum())
    threshold = ranked[238] if samples == 120 else tail.ppf(0.99) * max(ranked[-1] / tail.ppf(48 / 49), 1)
    y = synthetic(9, 1, seed=2).y
    expected = weights @ naive_distances(data.y, data.truth, y, 15) / threshold
    assert_allclose(fit_gate(data)[0].scores(y), expected, rtol=1e-7)


@pytest.mark.parametrize("last", ["NearestMean", "LSSVM", ("EELM", {"n_machines": 2})], ids=str)
def test_an_answer_does_not_depend_on_its_batch(last):
    model = fit(TRAINING, recipe("SNV", PCA_LDA[0], last)).model
    y = synthetic(1030, 1, seed=3).y
    y[5], y[600, 3] = 0, np.nan
    together = model.classify(y)
    for row in (0, 4, 5, 6, 511, 512, 600, 601, 1028, 1029):
        alone = model.classify(y[row])
        assert alone.verdict[0] == together.verdict[row]
        assert_allclose(alone.membership[0], together.membership[row], atol=1e-9)
        assert_allclose(alone.gate_score[0], together.gate_score[row], rtol=1e-9)


def test_single_precision_concludes_alike():
    frozen = fit(TRAINING, recipe(SLOPE, "SNV", *PCA_LDA)).model.frozen
    y = FRESH.y.copy()
    y[0], y[1, 0] = 1, np.nan
    moments, products = measure(y, stencil(frozen.gate.slope, frozen.gate.centre, frozen.bank), 0.0)
    moments = np.vstack([moments, filtered_spreads(y, frozen.projection.windows[0])])
    single = frozen.astype(np.float32).conclude(
        *(each.astype(np.float32) for each in (moments, products, frozen.fit.whitened(y)))
    )
    double = frozen.answer(y)
    assert single.membership.dtype == np.float32
    assert (single.code == double.code).all()
    assert (single.nearest == double.nearest).all()
    assert_allclose(single.membership, double.membership, atol=1e-3)
