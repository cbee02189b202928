"""The default recipe, from training to the camera."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.utils.estimator_checks import check_estimator

import specsort
from specsort_models import Auto
from specsort_models.auto.views import views
from specsort_models.errors import DataError
from specsort_models.runtime.kernels import SPREAD
from specsort_models.spectra import Spectra
from specsort_models.training import fit, train
from specsort_models.training.folding import freeze
from tests.auto.samples import crossed
from tests.runtime.samples import X, labelled, probabilities, recipe, synthetic
from tests.support import needs_data

SHORT = X[::2]
SETS = {
    "linear": lambda seed: synthetic(24, 2, seed, SHORT, contrast=0.04),
    "ensemble": lambda seed: crossed(60, seed, SHORT),
}


@pytest.fixture(scope="module", params=SETS)
def trained(request):
    """A training, fresh spectra of its kind, and the head that such spectra call for."""
    make = SETS[request.param]
    return fit(make(0)), make(1), request.param


def test_kernels_join_only_where_no_straight_boundary_serves(trained):
    training, fresh, head = trained
    assert training.model.manifest.outputs[0].head == head
    result = training.model.classify(fresh)
    assert (result.nearest == fresh.labels).mean() >= 0.95
    assert (result.label == fresh.labels).mean() >= 0.8


def test_the_folded_model_matches_the_plain_one(trained):
    training, fresh, _ = trained
    plain = training.pipeline.steps[-1].class_scores(fresh.y)
    frozen = training.model.frozen
    assert_allclose(frozen.scores(fresh.y).T, plain, atol=1e-9)
    expected = probabilities(plain, frozen.classes.decision.temperatures)
    assert_allclose(training.model.classify(fresh).membership, expected, atol=1e-9)


def test_a_saved_model_answers_alike(trained, tmp_path):
    training, fresh, _ = trained
    training.model.save(tmp_path / "model.specsort")
    loaded = specsort.load(tmp_path / "model.specsort")
    assert loaded.classify(fresh).records() == training.model.classify(fresh).records()


def test_the_camera_agrees_with_the_bench(trained):
    training, fresh, _ = trained
    dark = np.full((len(fresh.x), len(fresh)), 100.0)
    frame = np.round(dark + 50_000 * 10**-fresh.y.T).astype(np.uint16)
    pixels = training.model.for_camera(fresh.x, dark, dark + 50_000).classify(frame)
    bench = training.model.classify(-np.log10((frame - dark).T / 50_000))
    assert (pixels.nearest[0] == bench.nearest).all()
    assert_allclose(pixels.membership[0], bench.membership, atol=5e-3)


def test_the_linear_ensemble_folds_into_two_rows_a_class():
    model = train(synthetic(12, x=SHORT), recipe(("Crop", {"start": 1100}), "Auto"))
    assert len(model.frozen.projection.rows) <= 2 * len(model.classes)


def test_scikit_learn_checks():
    check_estimator(Auto(), on_skip=None)


def test_shuffled_labels_give_chance_and_no_label():
    """One shuffle's accuracy has a deviation of 0.1; replicates that leaked would give far more than that."""
    figures = []
    for seed in range(4):
        spectra = synthetic(40, 3, seed, SHORT, classes=2)
        shuffled = np.random.default_rng(seed).permutation(spectra.labels[::3]).repeat(3)
        figures.append(train(spectra.replace(labels=shuffled)).manifest.validation)
    assert 0.35 < np.mean([found.balanced_accuracy for found in figures]) < 0.65
    assert np.mean([found.share_classified for found in figures]) < 0.02


@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_the_unit_of_the_values_does_not_matter(factor):
    spectra, fresh = SETS["linear"](0), SETS["linear"](1).y
    plain, scaled = (Auto().fit(spectra.y * f, spectra.labels, spectra.samples) for f in (1, factor))
    assert_allclose(scaled.class_scores(fresh * factor), plain.class_scores(fresh), atol=1e-4)


def test_a_rare_class_is_not_outvoted():
    spectra, fresh = (synthetic(400, 1, seed, SHORT, contrast=0.02, classes=2) for seed in (0, 1))
    kept = spectra[(spectra.labels == "beef") | (np.arange(400) < 24)]
    named = Auto().fit(kept.y, kept.labels).predict(fresh.y)
    assert min((named[fresh.labels == name] == name).mean() for name in ("beef", "lamb")) > 0.75


@pytest.mark.parametrize(("classes", "replicates"), [(2, 1), (3, 1), (2, 80)])
def test_two_samples_a_class_are_enough(classes, replicates):
    model = train(synthetic(2 * classes, replicates, x=SHORT, classes=classes))
    fresh = synthetic(30, 1, 1, SHORT, classes=classes)
    assert (model.classify(fresh).nearest == fresh.labels).mean() > 0.9


def test_one_sample_a_class_cannot_be_validated():
    with pytest.raises(DataError, match="at least 2 different samples of each class"):
        train(synthetic(3, 5))


@pytest.mark.parametrize("replicates", [1, 5])
def test_a_fold_with_one_sample_a_class_still_fits(replicates):
    spectra = synthetic(3, replicates)
    named = Auto().fit(spectra.y, spectra.labels, spectra.samples).predict(spectra.y)
    assert (named == spectra.labels).all()


def test_many_classes():
    random, truth = np.random.default_rng(0), np.arange(40).repeat(3)
    kinds = 1 + SHORT / 1000 + 0.1 * random.normal(size=(40, len(SHORT)))
    y, fresh = kinds[truth] + random.normal(0, 0.02, (2, 120, len(SHORT)))
    result = train(Spectra(SHORT, y, labels=truth)).classify(fresh)
    assert (result.nearest == truth.astype(str)).all()


def test_fitting_takes_a_few_times_the_memory_of_its_data():
    spectra = synthetic(2400, 1, x=np.linspace(1000, 2500, 520))
    tracemalloc.start()
    Auto().fit(spectra.y, spectra.labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * spectra.y.nbytes


@needs_data
def test_real_olive_oils():
    figures = train(labelled("olive_oil")).manifest.validation
    assert figures.balanced_accuracy > 0.88
    assert figures.precision > 0.95


@pytest.mark.parametrize(("count", "width", "columns"), [(510, 30, 250), (510, 1.5, 500), (500, 30, 1000)])
def test_a_large_set_is_binned_as_far_as_its_bands_allow(count, width, columns):
    random = np.random.default_rng(0)
    bands = np.exp(-0.5 * ((np.arange(1000) - random.uniform(0, 1000, (30, 1))) / width) ** 2)
    y = random.normal(1, 0.1, (count, 30)) @ bands + random.normal(0, 0.002, (count, 1000))
    assert next(next(views(y)).selections()).transform(y).shape == (count, columns)


def test_a_large_set_still_gets_kernels():
    spectra, fresh = crossed(420, 0, SHORT), crossed(100, 1, SHORT)
    assert (Auto().fit(spectra.y, spectra.labels).predict(fresh.y) == fresh.labels).mean() >= 0.95


def test_a_large_set_is_binned_and_still_folds():
    spectra = synthetic(510, 1, x=np.linspace(1000, 2500, 1003), contrast=0.04)
    auto = Auto().fit(spectra.y, spectra.labels)
    projection, _ = freeze([[auto]], np.zeros(1003))
    spreads = np.where(projection.divisors == SPREAD, spectra.y.std(axis=1, ddof=1)[:, None], 1)
    scores = (spectra.y @ projection.rows.T / spreads) @ np.eye(3)[projection.targets] + projection.offset
    assert_allclose(scores, auto.class_scores(spectra.y), atol=1e-9)
