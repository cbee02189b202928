"""Standards that are not what they are said to be must teach the model nothing."""

import functools

import numpy as np
import pytest

import specsort
from specsort_drivers.simulators.unit import Unit
from specsort_models.diagnostics.unknowns import cause_of_unknowns
from specsort_models.errors import TransferError
from tests.quantities.mixtures import band, mixtures
from tests.support import DATA, needs_data
from tests.transfer.units import moved, parent, second

EVERY = mixtures(80).replace(quantities={})
COWS, GOATS = EVERY[::2], EVERY[1::2]


@functools.cache
def one_class():
    return specsort.train(COWS)


def with_substitutes(count, wrong):
    standards = second(COWS[:count])
    return standards.replace(y=np.vstack([second(GOATS[:wrong]).y, standards.y[wrong:]]))


@pytest.mark.parametrize(("count", "wrong", "original"), [(10, 3, COWS), (5, 1, COWS), (10, 3, None)])
def test_substitutes_among_the_standards_are_left_out(count, wrong, original):
    model = one_class().transfer(with_substitutes(count, wrong), original)
    assert set(model.manifest.transfer.left_out) >= set(COWS.samples[:wrong])
    assert not any(model.classify(second(GOATS, seed=1)).label)


@needs_data
@pytest.mark.filterwarnings("ignore::specsort.OutlierWarning")
@pytest.mark.parametrize(
    ("own", "other", "paired"), [("Chicken", "Turkey", True), ("Turkey", "Chicken", False)]
)
def test_a_close_relative_among_real_standards_teaches_nothing(own, other, paired):
    meat = specsort.read(DATA / "labelled/meat.csv")
    there = second(meat, meat.x, Unit(shift=2, gain=1.1, baseline=0.03, blur=2), noise=0)
    first, foreign = meat[meat.labels == own], there[meat.labels == other]
    standards = there[meat.labels == own][1:20:2]  # the other replicate of ten samples
    mistaken = standards.replace(y=np.vstack([foreign.y[:6:2], standards.y[3:]]))
    model = specsort.train(first).transfer(mistaken, first[:20:2] if paired else None)
    assert set(model.manifest.transfer.left_out) >= set(standards.samples[:3])
    assert (model.classify(foreign[6:]).verdict == "classified").mean() < 0.1


@needs_data
@pytest.mark.filterwarnings("ignore::specsort.OutlierWarning")
def test_sound_standards_stay_where_an_offset_mends_some_classes_less():
    sorghum = specsort.read(DATA / "labelled/sorghum.csv")
    there = second(sorghum, sorghum.x, Unit(shift=3, gain=1.3, blur=3), noise=0)
    model = specsort.train(sorghum[::3], "pca-lda").transfer(there[::25])
    assert len(model.manifest.transfer.standards) >= 17  # of 20
    assert (model.classify(there[5::10]).verdict != "unknown").mean() > 0.9


def test_four_standards_with_a_substitute_are_refused():
    with pytest.raises(TransferError, match="too few to tell"):
        one_class().transfer(with_substitutes(4, 1), COWS)


def test_pairs_that_would_turn_one_class_into_the_other_are_refused():
    standards = second(EVERY[:10])
    with pytest.raises(TransferError, match=r"mixed up.* on the new instrument looks like"):
        parent().transfer(standards.replace(y=np.roll(standards.y, 3, axis=0)), EVERY)


def test_known_samples_of_one_class_among_several_are_refused():
    goats = second(mixtures(20)[1::2])
    with pytest.raises(TransferError, match="at least two of the model's classes"):
        parent().transfer(goats.replace(labels=[COWS.labels[0]] * 10))


def test_a_standard_of_no_known_class_is_left_out():
    standards = second(COWS[:8])
    model = one_class().transfer(standards.replace(labels=["soy", *standards.labels[1:]]))
    assert standards.samples[0] in model.manifest.transfer.left_out


def test_the_two_instruments_given_the_wrong_way_round_are_refused():
    with pytest.raises(TransferError, match="does not know the standards as the first"):
        parent().transfer(EVERY[:10], original=second(EVERY[:10]))


def test_the_gate_is_not_widened_without_bound():
    standards = second(COWS[:10])
    odd = 0.3 * np.array([band(centre, 20) for centre in np.linspace(1050, 1750, 10)])
    with pytest.raises(TransferError, match="other material would pass"):
        one_class().transfer(standards.replace(y=standards.y + odd))


def test_a_moved_model_tells_a_further_change_of_instrument():
    new = mixtures(40, seed=1)
    changed = second(new.replace(y=1.3 * new.y + 0.03 * band(1080, 25)))
    truth = np.searchsorted(moved().classes, new.labels)
    assert "another instrument" in cause_of_unknowns(moved(), changed, np.arange(40), truth)
