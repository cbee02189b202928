import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binomtest

import specsort
from specsort_models.assessment.uncertainty import Recalls, sample_credits, trails
from specsort_models.diagnostics import diagnose
from specsort_models.recipes import Recipe
from specsort_models.training import fit
from tests.serving import fruit
from tests.support import DATA, needs_data


def warnings(spectra, recipe="pca-lda"):
    return "\n".join(diagnose(fit(spectra, recipe)).warnings)


def test_clean_data_gets_no_warning(cabbage):
    diagnosis = diagnose(cabbage)
    assert diagnosis.warnings == []
    assert diagnosis.baseline.accuracy == 1
    rejected = {name: fate.share_rejected for name, fate in diagnosis.left_out.items()}
    assert rejected == {"apple": 1, "pear": 1, "plum": 1}


def test_duplicates_are_named():
    spectra = fruit()
    spectra.y[1], spectra.y[13] = spectra.y[0], spectra.y[2]
    found = warnings(spectra)
    assert "remove the copies: apple-0-0 = apple-0-1 (spectra 1 and 2)" in found
    assert "pear-0-13, spectrum 14 (labelled pear, but like apple" in found
    alike = fruit()[:12].replace(labels=["a", "b"] * 6)
    alike.y[3] = alike.y[2]
    assert "one of each pair is wrong: apple-0-2 = apple-0-3" in warnings(alike)


def test_a_wrong_label_is_named():
    spectra = fruit(20)
    spectra.labels[5] = "plum"
    assert "outliers: apple-0-5, spectrum 6 (labelled plum, but like apple" in warnings(spectra)
    # In noise it is no gross outlier.
    noisy = spectra.replace(y=spectra.y + np.random.default_rng(0).normal(0, 0.02, spectra.y.shape))
    assert "labels are wrong: apple-0-5 (labelled plum, but like apple)." in warnings(noisy)


def test_an_id_with_two_labels_is_named():
    spectra = fruit()
    spectra.samples[12] = spectra.samples[0]
    assert "more than one label, and each still counts as one sample: apple-0-0." in warnings(spectra)


def test_few_samples():
    assert "different samples, whose figures mean little: apple (3)." in warnings(fruit()[9:])


def test_shuffled_labels_are_near_chance():
    spectra = fruit(20)
    found = warnings(spectra.replace(labels=np.random.default_rng(0).permutation(spectra.labels)))
    assert "little better than chance" in found
    assert "labels are wrong" not in found


def test_classes_that_never_get_their_label_are_named():
    spectra = fruit(20)
    spectra.labels[:10] = "crab"
    assert "never get their label, and need more samples: apple, crab." in warnings(spectra)


def test_trailing_by_one_sample_is_luck_and_by_five_is_not():
    truth, groups = np.repeat([0, 1], 30), np.arange(60) // 3
    perfect, one, five = (sample_credits(groups >= wrong, truth, groups) for wrong in (0, 1, 5))
    assert (one.sum(), five.sum()) == pytest.approx((0.95, 0.75))
    assert (trails(one, perfect, 1.5), trails(five, perfect, 1.5)) == (False, True)


def test_a_weak_recipe_trails_the_nearest_mean():
    weak = Recipe(steps=[{"method": "PCA", "n_components": 1}, {"method": "PLSDA"}])
    assert "trails the nearest class mean" in warnings(fruit(), weak)


@pytest.mark.parametrize("shuffled", [False, True])
def test_replicates_with_ids_of_their_own(shuffled):
    random, rows = np.random.default_rng(0), np.repeat(np.arange(36), 3)
    scans = fruit()[random.permutation(rows) if shuffled else rows]
    scans = scans.replace(y=scans.y + random.normal(0, 0.0005, scans.y.shape))
    training = fit(scans.replace(samples=None), "pca-lda")
    assert training.model.manifest.samples == 36
    assert diagnose(training).warnings == []


@needs_data
def test_replicates_too_faint_to_group_are_warned_of():
    spectra = specsort.read(DATA / "labelled/meat.csv")
    uneven = spectra[np.arange(120) % 40 != 7]
    assert "repeated scans" not in warnings(uneven)
    assert "repeated scans" in warnings(uneven.replace(samples=None))


def test_recall_intervals_count_samples_and_match_scipy():
    truth, nearest = np.repeat([0, 1], 30), np.repeat([0, 1, 1], [21, 9, 30])
    recalls = Recalls.of(3, truth, nearest, np.arange(60) // 3)
    for c, right in enumerate([7, 10]):
        expected = binomtest(right, 10).proportion_ci(method="wilson")
        assert_allclose([recalls.low[c], recalls.high[c]], expected, atol=1e-4)
    assert np.isnan(recalls.share[2])
