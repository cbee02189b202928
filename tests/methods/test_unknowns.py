"""What `evaluate` says when many test spectra are unknown."""

import numpy as np
import pytest

import specsort
from specsort_drivers.simulators.antaris import GRID
from specsort_drivers.simulators.synthetic import FOREIGN, MILK
from specsort_drivers.simulators.unit import IDEAL, Unit
from specsort_models.evaluation import evaluate
from tests.seasons import cassava, corn
from tests.support import needs_data

X = GRID[::8]


def milk(seed, unit=IDEAL, samples=10):
    return MILK.training_set(X, "absorbance", seed, samples=samples, scans=1, unit=unit)


def advice(model, spectra):
    return " ".join(evaluate(model, spectra).warnings)


@pytest.fixture(scope="module")
def model():
    return specsort.train(milk(0).replace(quantities={}, quantity_units={}), "pca-lda")


@pytest.mark.parametrize("unit", [Unit(shift=2), Unit(gain=1.6), Unit(baseline=0.02), Unit(blur=15)])
def test_another_unit_is_named_with_its_remedy(model, unit):
    first, *rest = evaluate(model, milk(1, unit)).warnings
    assert "another instrument" in first
    assert "specsort transfer" in first
    assert "samples" not in " ".join(rest)


def test_foreign_material_under_known_labels_is_called_so(model):
    test, scan = milk(1), np.random.default_rng(0)
    said = advice(model, test.replace(y=[MILK.absorbance(X, FOREIGN, name, scan) for name in test.samples]))
    assert "another material" in said
    assert "transfer" not in said
    assert "too few samples" not in said


@pytest.mark.parametrize("genuine", [[], ["premium"], ["premium", "organic"]])
def test_a_close_substitute_is_not_taken_for_another_instrument(genuine):
    training, test = milk(0).replace(quantities={}, quantity_units={}), milk(1)
    model = specsort.train(training[training.labels != "skimmed"], "pca-lda")
    test = test[np.isin(test.labels, ["skimmed", *genuine])]
    found = evaluate(model, test.replace(labels=np.where(test.labels == "skimmed", "plain", test.labels)))
    assert found.figures.share_unknown > 0.3
    assert not any(words in " ".join(found.warnings) for words in ("transfer", "instrument", "more samples"))


def test_a_small_model_is_not_blamed_on_the_instrument():
    assert "instrument" not in advice(specsort.train(milk(0, samples=3), "pca-lda"), milk(1))


def test_samples_beyond_the_trained_range_are_not_another_instrument():
    training, test = milk(0), milk(1)
    model = specsort.train(training[training.labels != "skimmed"], "pls")
    said = advice(model, test[np.isin(test.labels, ["skimmed", "plain"])])
    assert "outside the trained range" in said
    assert "transfer" not in said


@needs_data
@pytest.mark.parametrize("recipe", ["pca-lda", "pls"])
def test_real_instruments_and_seasons(recipe):
    instruments, seasons = corn(classes=recipe != "pls"), cassava(classes=recipe != "pls")
    model = specsort.train(instruments["m5"][:53], recipe)
    assert "transfer" not in advice(model, instruments["m5"][53:])
    assert "specsort transfer" in advice(model, instruments["mp5"][53:])
    assert "specsort transfer" in advice(specsort.train(seasons["2010"], recipe), seasons["2013"])
