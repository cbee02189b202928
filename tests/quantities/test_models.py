import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import specsort
from specsort_models import AutoRegressor
from specsort_models.amounts import describe, mean_of
from specsort_models.comparison import compare
from specsort_models.diagnostics import diagnose
from specsort_models.errors import DataError, RecipeError
from specsort_models.evaluation import evaluate
from specsort_models.model import analyse, loads
from specsort_models.report import evaluation_report, model_report, training_report
from specsort_models.training import fit
from tests.quantities.mixtures import REFERENCE_ERROR, band, fat_alone, mixtures


@pytest.fixture(scope="module")
def both():
    return fit(mixtures())


@pytest.fixture(scope="module")
def alone():
    return fit(fat_alone(80, replicates=3, noise=6e-3))


def test_one_scan_gives_the_class_and_the_values(both):
    model, new = loads(both.model.to_bytes()), mixtures(1000, seed=1)
    result = model.classify(new)
    fat, reference = result.quantities["fat"], new.quantities["fat"]
    given = np.isfinite(fat.value)
    assert (model.classes, model.quantities, fat.unit) == (["cow", "goat"], ["fat", "protein"], "%")
    assert (result.nearest == new.labels).all()
    assert given.mean() > 0.95
    assert np.std((fat.value - reference)[given]) < 1.15 * REFERENCE_ERROR
    assert 0.9 < ((fat.low <= reference) & (reference <= fat.high))[given].mean() < 0.99
    assert [record["quantities"]["fat"]["high"] for record in result.records()[:5]] == fat.high[:5].tolist()


def test_quantities_leave_the_classes_as_they_were(both):
    plain, new = specsort.train(mixtures().replace(quantities=None)), mixtures(20, seed=1)
    assert_allclose(both.model.classify(new).membership, plain.classify(new).membership, atol=1e-9)
    assert "quantities" not in plain.classify(new).records()[0]


def test_a_folded_kernel_model_answers_as_the_estimator():
    known, new = mixtures(), mixtures(20, seed=1)
    values = {"bent": (known.quantities["fat"] - 5) ** 2, "protein": known.quantities["protein"]}
    model = loads(specsort.train(known, "pca-lda", quantities=values).to_bytes())
    assert [output.head for output in model.manifest.outputs][1:] == ["ensemble", "linear"]
    for found, reference in zip(model.frozen.answer(new.y).values, values.values(), strict=True):
        assert_allclose(found, AutoRegressor().fit(known.y, reference).predict(new.y), atol=1e-6)


def test_unknown_and_bad_scans_get_no_value_and_a_far_one_is_marked(alone):
    model, usual = loads(alone.model.to_bytes()), fat_alone(1, fat=np.array([5.0]), noise=0).y[0]
    y = np.array([usual, usual + 0.09 * band(1200), usual + band(1650, 20), 0 * usual, np.nan * usual])
    answers = analyse(specsort.Spectra(model.x, y), model)
    assert [each["verdict"] for each in answers] == [
        "measured",
        "measured",
        "unknown",
        "bad_scan",
        "bad_scan",
    ]
    assert {(each["label"], each["nearest"], each["confidence"]) for each in answers} == {(None, None, None)}
    assert [each["quantities"]["fat"]["in_range"] for each in answers] == [True, False, None, None, None]
    assert describe("fat", answers[1]["quantities"]["fat"]).endswith(", outside the trained range)")
    assert np.isnan(model.classify(y).quantities["fat"].low[2:]).all()
    json.dumps([answers, model.explain(usual)], allow_nan=False)


def test_the_mean_of_replicates_has_a_narrower_interval_that_still_holds(alone):
    new = fat_alone(600, seed=1, replicates=4, noise=6e-3)
    amounts = [record["quantities"]["fat"] for record in alone.model.classify(new).records()]
    means = [mean_of(amounts[at : at + 4]) for at in range(0, len(new), 4)]
    low, high = (np.array([mean[end] for mean in means if mean]) for end in ("low", "high"))
    reference = new.quantities["fat"][::4][[mean is not None for mean in means]]
    assert 0.92 < ((low <= reference) & (reference <= high)).mean() < 0.995
    assert np.median(high - low) < 0.85 * (amounts[0]["high"] - amounts[0]["low"])
    assert mean_of(amounts[:1]) == pytest.approx(amounts[0])


def test_the_interval_follows_errors_that_grow_with_the_value():
    known = fat_alone(300)
    fat = known.quantities["fat"]
    noisy = {"fat": fat * np.random.default_rng(1).normal(1, 0.1, len(fat))}
    found = specsort.train(known, quantities=noisy, nonlinear=False).classify(
        fat_alone(2, fat=np.array([2.0, 8.0]))
    )
    assert_allclose(found.quantities["fat"].high - found.quantities["fat"].value, [0.44, 1.58], rtol=0.3)


def test_replicates_of_shuffled_values_teach_nothing():
    known = fat_alone(40, replicates=3, noise=1e-5)
    training = fit(known, quantities={"fat": np.random.default_rng(0).normal(5, 2, 40).repeat(3)})
    assert -0.35 < training.model.manifest.quantities[0].validation.r2 < 0.1
    assert training.model.manifest.no_better_than_chance
    assert "little better than its mean" in diagnose(training).warnings[0]


def test_missing_values_and_a_value_on_the_first_replicate_alone():
    known = fat_alone(40, replicates=2)
    values = known.quantities["fat"].copy()
    values[1::2] = values[:20] = np.nan
    [fat] = specsort.train(known, "pls", quantities={"fat": values}).manifest.quantities
    assert (fat.samples, fat.validation.spectra, fat.high) == (30, 60, np.nanmax(values))


def test_a_few_rich_samples_are_no_outliers():
    known = fat_alone(fat=np.r_[np.linspace(0, 1, 55), 20, 25, 30, 35, 40])
    assert specsort.train(known, "pls").manifest.outliers == []


def test_reference_values_hide_no_spike():
    known, random = fat_alone(30), np.random.default_rng(0)
    known.y[3] += 3 * band(1650, 20)
    training = fit(known, "pls", quantities={name: random.normal(size=30) for name in "abcdef"})
    assert [outlier.spectrum for outlier in training.model.manifest.outliers] == [4]


def test_a_wrong_reference_value_is_named():
    known = fat_alone()
    known.quantities["fat"][7] += 3
    training = fit(known, "pls")
    assert [suspect.sample for suspect in training.quantities[0].suspects] == [known.samples[7]]
    assert 'href="/7"' in training_report(training, diagnose(training), link=lambda row: f"/{row}")


def test_figures_of_a_test_set_against_their_formulas(both, alone):
    new = mixtures(50, seed=2)
    reference = new.quantities["fat"] - 0.5
    found = evaluate(both.model, new.replace(quantities={"Fat": reference}))
    value = both.model.classify(new).quantities["fat"].value
    value, reference = value[np.isfinite(value)], reference[np.isfinite(value)]
    errors, figures = value - reference, found.quantities[0].figures
    expected = (
        np.sqrt(np.mean(errors**2)),
        errors.std(ddof=1),
        errors.mean(),
        np.polyfit(reference, value, 1)[0],
    )
    assert_allclose([figures.rmse, figures.sep, figures.bias, figures.slope], expected)
    assert_allclose(
        [figures.r2, figures.rpd],
        [1 - expected[0] ** 2 / reference.var(), reference.std(ddof=1) / expected[1]],
    )
    assert found.figures.accuracy == 1
    assert any("too high on average" in warning for warning in found.warnings)
    assert "RMSEP" in evaluation_report(found)
    assert "RMSEP" in evaluation_report(evaluate(alone.model, new[:1]))
    assert "RMSEP" in evaluation_report(evaluate(alone.model, new.replace(y=new.y[:, ::-1])))
    with pytest.raises(DataError, match="in g/kg, but the model's are in %"):
        evaluate(both.model, new.replace(quantity_units={"fat": "g/kg"}))


def test_reports_of_either_kind_of_model(both, alone):
    for training in both, alone:
        assert "Predicted against reference" in training_report(training, diagnose(training))
        assert "RMSECV" in model_report(training.model)


def test_compare_ranks_by_error():
    entries = compare(fat_alone(30), ["pls"], {"PLS.n_components": [1, 4]})
    assert [(each.values["PLS.n_components"], each.behind_best) for each in entries] == [
        (4, False),
        (1, True),
    ]
    assert entries[0].quantities["fat"]["rmse"] < entries[1].quantities["fat"]["rmse"]


def test_a_frame_names_its_quantities(alone):
    spectra = specsort.Spectra(mixtures(5).to_frame(), quantities=["fat"])
    assert_allclose(spectra.quantities["fat"], mixtures(5).quantities["fat"])
    assert isinstance(frame := alone.model.classify(spectra).to_frame(), pd.DataFrame)
    assert (frame["quantities.fat.low"] < frame["quantities.fat"]).all()


@pytest.mark.parametrize(
    ("spectra", "recipe", "error", "message"),
    [
        (fat_alone(9, replicates=3), None, DataError, "at least 10 samples, but fat has 9"),
        (fat_alone().replace(quantities={"fat": np.ones(60)}), None, DataError, "Every reference value"),
        (fat_alone(), "pca-lda", RecipeError, "is for classes"),
        (mixtures().replace(quantities=None), "pls", RecipeError, "is for quantities"),
        (mixtures().replace(labels=np.arange(60) / 10), None, DataError, "“quantity”"),
    ],
)
def test_what_cannot_be_trained_says_why(spectra, recipe, error, message):
    with pytest.raises(error, match=message):
        specsort.train(spectra, recipe)
