import re
import tracemalloc
from concurrent.futures import CancelledError

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from threadpoolctl import threadpool_info, threadpool_limits

from specsort_models.errors import DataError, RecipeError
from specsort_models.fitting.algebra import median
from specsort_models.fitting.temperature import fit_temperature
from specsort_models.model import loads
from specsort_models.recipes import load_recipe, parse_recipe
from specsort_models.spectra import Spectra
from specsort_models.training import Dataset, Pipeline, fit, train
from specsort_models.training.confidence import pair_temperatures
from tests.runtime.samples import PCA_LDA, X, recipe, synthetic

SPECTRA = synthetic()


@given(
    sizes=st.lists(st.integers(2, 14), min_size=2, max_size=5),
    count=st.integers(2, 10),
    seed=st.integers(0, 9),
)
def test_folds_keep_samples_whole_and_classes_even(sizes, count, seed):
    random = np.random.default_rng(seed)
    samples = np.arange(sum(sizes)).repeat(random.integers(1, 4, sum(sizes)))
    labels = np.arange(len(sizes)).repeat(sizes)[samples]
    data = Dataset.of(Spectra([1, 2], random.random((len(samples), 2)), labels=labels, samples=samples))
    folds = data.folds(count, seed)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(samples)))
    for learn, test in folds:
        assert not set(samples[learn]) & set(samples[test])
        for label, size in enumerate(sizes):
            assert abs(len(set(samples[test][labels[test] == label])) - size / len(folds)) < 1


def test_copies_join_a_sample_and_blank_ids_do_not():
    y = [[1, 2], [3, 4], [1, 2], [5, 6], [7, 8]]
    spectra = Spectra([1, 2], y, labels=["a", "a", "a", "b", "b"], samples=["s", "t", "t", "", ""])
    assert Dataset.of(spectra).groups.tolist() == [0, 0, 0, 1, 2]


def test_replicates_do_not_inflate_the_accuracy():
    meaningless = synthetic(18, 8, contrast=0)
    assert train(meaningless, "pca-lda").manifest.validation.accuracy < 0.6
    assert train(meaningless.replace(samples=None), "pca-lda").manifest.validation.accuracy < 0.6


def test_the_figures_describe_the_out_of_fold_answers():
    spectra = synthetic(60, contrast=0.02)
    validation = fit(spectra, "pca-lda").validation
    result, figures = validation.result, validation.figures
    classified = result.verdict == "classified"
    assert 0.6 < figures.accuracy == (result.nearest == spectra.labels).mean() < 1
    assert figures.share_classified == classified.mean()
    assert figures.precision == (result.label == spectra.labels)[classified].mean()
    assert figures.confusion[0][1] == ((spectra.labels == "beef") & (result.nearest == "lamb")).sum()


def test_the_temperature_recovers_true_probabilities():
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (4, 20_000))
    truth = (logits + random.gumbel(size=logits.shape)).argmax(axis=0)
    assert fit_temperature(logits * 300, truth, 20_000) == pytest.approx(300, rel=0.03)


def test_a_small_separated_set_gives_no_certainty():
    truth = np.arange(8) % 2
    scores = 50.0 * np.eye(2)[:, truth]
    assert softmax(scores[:, 0] / fit_temperature(scores, truth, 8))[0] == pytest.approx(0.9, abs=1e-3)


@pytest.mark.parametrize("name", ["pca-lda", "cabbage", "auto"])
@pytest.mark.parametrize("x", [X, X[::30]], ids=["151 points", "6 points"])
def test_built_in_recipes_adapt_to_two_samples_a_class(name, x):
    model = loads(train(synthetic(4, 1, classes=2, x=x), name).to_bytes())
    assert name == "auto" or any("n_components was lowered" in note for note in model.manifest.notes)
    assert "classified" not in model.classify(synthetic(4, 1, seed=1, contrast=0, x=x).y[:, ::-1]).verdict


@pytest.mark.parametrize("name", ["pca-lda", "auto"])
def test_a_mean_centred_table_trains(name):
    fresh, mean = synthetic(30, 1, seed=1), SPECTRA.y.mean(axis=0)
    result = train(SPECTRA.replace(y=SPECTRA.y - mean), name).classify(fresh.y - mean)
    assert (result.nearest == fresh.labels).mean() > 0.9
    assert (result.verdict == "unknown").mean() < 0.2


def test_msc_refuses_a_mean_centred_table():
    with pytest.raises(RecipeError, match="mean-centred"):
        train(SPECTRA.replace(y=SPECTRA.y - SPECTRA.y.mean(axis=0)), "cabbage")


def spoilt(row, value, column=slice(None)):
    y = SPECTRA.y.copy()
    y[row, column] = value
    return SPECTRA.replace(y=y)


@pytest.mark.parametrize(
    ("spectra", "message"),
    [
        (SPECTRA.replace(labels=None), "no labels"),
        (SPECTRA.replace(labels=[" ", *SPECTRA.labels[1:]]), "Spectrum 1 (sample 0) has no label"),
        (SPECTRA[:10], "only one of: pork"),
        (SPECTRA.replace(y_unit="interferogram"), "interferogram"),
        (spoilt(4, np.nan, 10), "Spectrum 5 (sample 2) has a missing or infinite value at 1100"),
        (spoilt(4, 0), "Spectrum 5 (sample 2) is a flat line"),
    ],
)
def test_unusable_data_is_named(spectra, message):
    with pytest.raises(DataError, match=re.escape(message)):
        train(spectra, "pca-lda")


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (["SNV"], "as its last step"),
        (["SNV", "Crop", *PCA_LDA], "Crop must be the first"),
        (["SNV", "MSC", *PCA_LDA], "one SNV or MSC"),
        (["Detrend", "SNV", *PCA_LDA], "may come before SNV"),
        ([("PCA", {"components": 3}), "NearestMean"], "no parameter 'components'; it takes n_components"),
        ([("PCA", {"n_components": 500}), "NearestMean"], "500 is more than 72 spectra"),
        ([("PCA", {"n_components": "few"}), "NearestMean"], "whole number"),
        ([("SavitzkyGolay", {"window": 10}), "NearestMean"], "must be odd"),
        ([("Crop", {"exclude": [1, 2]}), "NearestMean"], "A range is two numbers"),
        (["LDA", "NearestMean"], "Put a PCA"),
    ],
)
def test_unsuitable_recipes_are_named(steps, message):
    with pytest.raises(RecipeError, match=message):
        train(SPECTRA, recipe(*steps))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("steps = [", "not valid TOML"),
        ("", "steps: Field required"),
        ('steps = [{method = "magic"}]', "step 1 method: 'magic' is not a method"),
        ('min_confidence = 90\nsteps = [{method = "snv"}]', "min_confidence"),
    ],
)
def test_malformed_recipes_are_named(text, message):
    with pytest.raises(RecipeError, match=message):
        parse_recipe(text)


def test_a_recipe_file_sets_steps_and_thresholds(tmp_path):
    path = tmp_path / "lax.toml"
    path.write_text(
        'min_confidence = 0\nclass_reject = 0.01\nsteps = [{method = "snv"}, {method = "nearest-mean"}]',
        "utf-8-sig",
    )
    model = train(synthetic(contrast=0), path)
    assert model.manifest.recipe["name"] == "lax"
    assert model.manifest.validation.share_classified > 0.9
    with pytest.raises(RecipeError, match=r"built-in recipe \(auto, cabbage"):
        load_recipe("absent")


def test_a_parameter_can_be_changed_by_name():
    cabbage = load_recipe("cabbage")
    assert cabbage.with_parameter("m", 3).steps[-1].parameters["m"] == 3
    assert cabbage.with_parameter("lda.n_components", 1).steps[2].parameters == {"n_components": 1}
    with pytest.raises(RecipeError, match=r"METHOD\.window"):
        cabbage.with_parameter("window", 3)


def test_progress_counts_up_and_can_cancel():
    calls = []
    train(SPECTRA, "pca-lda", progress=lambda done, total, what: calls.append((done, total)))
    assert calls == [(done, 11) for done in range(12)]

    def cancel(done, total, what):
        if done == 3:
            raise CancelledError

    with pytest.raises(CancelledError):
        train(SPECTRA, "pca-lda", progress=cancel)


def test_training_takes_a_few_times_the_memory_of_its_data(model):
    spectra = synthetic(4000, 1, x=np.linspace(1000, 2500, 300))
    tracemalloc.start()
    train(spectra, "pca-lda")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * spectra.y.nbytes


def test_confident_answers_are_right_even_where_one_temperature_fits_badly():
    """A tight class inside a broad one: the most extreme scores in its favour belong to the other."""
    random, truth = np.random.default_rng(0), np.arange(2000) % 2
    odds = np.where(truth, random.normal(2, 0.3, 2000), random.normal(-4, 4, 2000))
    scores = np.array([0 * odds, odds])

    def precision(temperature):
        confident = np.abs(odds) / temperature >= np.log(9)
        return ((odds > 0) == truth)[confident].mean()

    assert precision(fit_temperature(scores, truth, 2000)) < 0.95
    assert precision(pair_temperatures(scores, truth, np.bincount(truth), 0.9)[0, 1]) >= 0.95


def test_a_small_set_trains_on_one_thread_and_gives_the_others_back():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info()}

    seen = set()
    with threadpool_limits(2):
        before = threads()
        train(SPECTRA, "pca-lda", progress=lambda *_: seen.update(threads()))
        assert (seen, threads()) == ({1}, before)
        large = Spectra(
            np.arange(1300), np.random.default_rng(0).random((1300, 1300)), labels=["a", "b"] * 650
        )
        with Dataset.of(large).fitting_threads():
            assert threads() == before


@pytest.mark.parametrize("given", ["meat.csv", SPECTRA.y], ids=["path", "array"])
def test_training_names_what_it_takes(given):
    with pytest.raises(DataError, match=r"specsort\.read"):
        train(given)


@pytest.mark.parametrize("scatter", ["SNV", "MSC"])
def test_a_fold_with_shared_first_steps_is_as_one_fitted_alone(scatter):
    steps = ("Crop", {"start": 1100}), "SavitzkyGolay", scatter, "Detrend", *PCA_LDA
    training = fit(SPECTRA, chosen := recipe(*steps))
    data, (_, test) = training.data, training.validation.folds[3]
    alone = Pipeline.fit(chosen, data[np.setdiff1d(np.arange(len(data)), test)])
    scores = alone.features(data.y[test]) @ alone.steps[-1].coef_.T + alone.steps[-1].intercept_
    np.testing.assert_allclose(training.validation.scores[:, test], scores.T, atol=1e-6)


@pytest.mark.parametrize("shape", [1, 2, 7, (6, 3), (5, 3)])
def test_the_median_is_numpys(shape):
    values = np.random.default_rng(0).normal(size=shape)
    np.testing.assert_array_equal(median(values), np.median(values, axis=0))
