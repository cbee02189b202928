import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from specsort_models.errors import AxisError, DataError
from specsort_models.runtime.measuring import judge
from specsort_models.spectra import Spectra
from specsort_models.training import Dataset, train
from tests.runtime.samples import PCA_LDA, X, labelled, recipe, synthetic
from tests.support import needs_data

FRESH = synthetic(30, 1, seed=1)
GOOD = FRESH.y[0]


def test_good_spectra_get_their_labels(model):
    result = model.classify(FRESH)
    classified = result.verdict == "classified"
    assert (result.nearest == FRESH.labels).all()
    assert classified.mean() > 0.8
    assert (result.label[classified] == FRESH.labels[classified]).all()
    assert (result.typicality, result.noise) == (None, None)
    assert [record["label"] for record in result.records()] == result.label.tolist()


@pytest.mark.parametrize(
    ("y", "verdict", "cause", "has_nearest"),
    [
        (np.full(len(X), 0.3), "bad_scan", "flat", False),
        (np.zeros(len(X)), "bad_scan", "flat", False),
        (np.where(X == 1500, np.nan, GOOD), "bad_scan", "NaN", False),
        (np.where(X == 1500, -np.inf, GOOD), "bad_scan", "infinite", False),
        (GOOD * 0.02, "unknown", "weaker", True),
        (GOOD * 5, "unknown", "stronger", True),
        (GOOD + 0.2 * (X == 1500), "unknown", "differs", True),
        (-GOOD, "unknown", "does not resemble", True),
    ],
)
def test_poor_spectra_say_why(model, y, verdict, cause, has_nearest):
    result = model.classify(y)
    (record,) = json.loads(json.dumps(result.records(), allow_nan=False))
    assert (record["verdict"], record["label"]) == (verdict, None)
    assert cause in record["reason"]
    assert (record["nearest"] is not None) == bool(record["membership"]) == has_nearest
    assert np.isnan(result.membership).all() != has_nearest
    json.dumps(model.explain(y), allow_nan=False)


def test_a_spectrum_that_msc_cannot_correct_has_no_nearest_class():
    (record,) = train(synthetic(), "cabbage").classify(-GOOD).records()
    assert (record["verdict"], record["nearest"], record["typicality"]) == ("unknown", None, {})


def test_a_spectrum_between_two_classes_is_ambiguous():
    model = train(synthetic(contrast=0.02), "pca-lda")
    known = synthetic(contrast=0.02)
    a, b = (known.y[np.equal(known.labels, name)].mean(0) for name in model.classes[:2])
    result = model.classify(np.linspace(a, b, 500))
    assert result.verdict[np.nanargmin(result.confidence)] == "ambiguous"
    fits = result.conformity[np.arange(500), result.nearest_index] >= np.take(
        model.frozen.fit.least_shares, result.nearest_index
    )
    assert (((result.confidence >= 0.75) & fits) == (result.verdict == "classified")).all()


def test_a_shifted_baseline_matters_only_to_a_model_that_it_can_sway(model):
    assert model.classify(GOOD + 3).verdict[0] == "classified"
    assert "baseline" in train(synthetic(), recipe(*PCA_LDA)).classify(GOOD + 3).reason[0]


@given(st.lists(st.tuples(st.integers(0, len(X) - 1), st.floats()), min_size=1, max_size=5))
def test_any_values_give_a_json_ready_answer(model, changes):
    y = GOOD.copy()
    for index, value in changes:
        y[index] = value
    (record,) = json.loads(json.dumps(model.classify(y).records(), allow_nan=False))
    assert record["verdict"] != "classified" or np.allclose(y, GOOD, atol=0.1)
    json.dumps(model.explain(y), allow_nan=False)


def test_units_and_axes_are_converted(model):
    fine = synthetic(6, 1, seed=1, x=np.linspace(900, 2600, 1701))
    expected = model.classify(fine.y[:, 100:1601:10])
    other = Spectra(1e7 / fine.x, 100 * 10**-fine.y, x_unit="cm-1", y_unit="%T")
    assert_allclose(model.classify(other).gate_score, expected.gate_score, rtol=1e-6)
    between = Spectra(fine.x + 0.3, fine.y)
    assert_allclose(model.align(between)[0], np.interp(X, between.x, between.y[0]))


def test_an_end_may_fall_short_by_one_step_only(model):
    assert model.align(Spectra(X[1:], GOOD[1:]))[0, 0] == GOOD[1]
    with pytest.raises(AxisError, match="covers 1020 to 2500 nm, but the model needs 1000 to 2500 nm"):
        model.classify(Spectra(X[2:], GOOD[2:], x_unit="nm"))
    with pytest.raises(AxisError, match=r"1000 to 2500 cm-1 \(4000 to 10000 nm\)"):
        model.classify(Spectra(X, GOOD, x_unit="cm-1"))


def test_what_is_cropped_away_may_be_missing():
    spectra = synthetic()
    spectra.y[:, 0] = np.nan
    model = train(spectra, recipe(("Crop", {"start": 1200}), "SNV", *PCA_LDA))
    whole = model.classify(np.where(X < 1200, np.nan, GOOD))
    assert whole.label[0] == "beef"
    assert model.classify(Spectra(X[20:], GOOD[20:])).records() == whole.records()


def test_wrong_input_is_refused(model):
    with pytest.raises(AxisError, match="has 3 points, but the model was trained on 151"):
        model.classify([1, 2, 3])
    with pytest.raises(DataError, match="3 dimensions"):
        model.classify(GOOD[None, None])
    with pytest.raises(AxisError, match="background"):
        model.classify(Spectra(X, GOOD, y_unit="single beam"))


def test_any_array_layout_is_served_by_the_warm_kernel(model):
    expected = model.classify(FRESH.y).nearest
    locked = FRESH.y.copy()
    locked.flags.writeable = False
    for y in (locked, np.asfortranarray(FRESH.y), FRESH.y.astype(np.float32), FRESH.y.tolist()):
        assert (model.classify(y).nearest == expected).all()
    assert len(judge.signatures) == 1
    assert model.classify(FRESH.y[:0]).records() == []


def test_explain_points_at_a_foreign_band(model):
    good, spoilt = model.explain(GOOD), model.explain(GOOD + 0.05 * np.exp(-(((X - 1760) / 12) ** 2)))
    assert good["misfits"] == []
    assert spoilt["misfits"][0]["peak"] == 1760
    band, spectrum = good["band"], np.array(good["spectrum"])
    assert band["class"] == "beef"
    assert ((band["low"] < spectrum) & (spectrum < band["high"])).mean() > 0.8
    gaps = {
        k: np.linalg.norm(np.mean(dots, axis=0) - good["position"]) for k, dots in good["training"].items()
    }
    assert min(gaps, key=gaps.get) == "beef"


def test_importance_peaks_where_the_classes_differ():
    spectra = synthetic(contrast=0, classes=2)
    spectra.y[spectra.labels == "beef"] += 0.1 * np.exp(-(((X - 1700) / 30) ** 2))
    assert abs(X[train(spectra, "pca-lda").importance().argmax()] - 1700) <= 20


@needs_data
def test_cabbage_on_real_meat():
    meat, oil = labelled("meat"), labelled("olive_oil")
    learn, held_out = Dataset.of(meat).folds(3)[0]
    model = train(meat[learn], "cabbage")
    assert (model.classify(meat[held_out]).nearest == meat.labels[held_out]).mean() >= 0.93
    noise = np.random.default_rng(0).normal(meat.y.mean(), meat.y.std(), (200, len(meat.x)))
    for foreign in (oil, noise, 0.02 * meat.y):
        assert set(model.classify(foreign).verdict) == {"unknown"}
