"""The test of fit, confidence by pair, one-class models and robust training."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import specsort
from benchmarks.accuracy import authenticity
from benchmarks.accuracy.sets import challenge, labelled, training_rows
from specsort_models import DDSIMCA
from specsort_models.diagnostics import diagnose
from specsort_models.evaluation import evaluate
from specsort_models.model import loads
from specsort_models.recipes import builtin_recipes
from specsort_models.report import evaluation_report, training_report
from specsort_models.training import Dataset, fit
from specsort_models.training.conformity import fit_class_space
from tests.serving import AXIS, fruit
from tests.support import needs_data

APPLES = fruit(per_class=40)[:40]


def band(centre, height):
    return height * np.exp(-(((AXIS - centre) / 40) ** 2))


@pytest.mark.parametrize("classes", [1, 3])
@pytest.mark.parametrize("count", [1, 4, 7])
def test_the_kernels_give_the_plain_distances(classes, count):
    space, y = fit_class_space(Dataset.of(fruit()[: 12 * classes])), fruit(seed=1).y[:count]
    bins = np.array([y[:, a:b].mean(axis=1) for a, b in zip(space.edges, space.edges[1:], strict=False)]).T
    bins /= np.linalg.norm(np.diff(bins), axis=1, keepdims=True) if classes == 1 else 1
    gaps = ((bins - space.centre) @ space.whitening.T)[:, None] - np.pad(
        space.means, [(0, 0), (0, 64 - classes)]
    )
    plain = [(gaps**2).sum(axis=2).T, (gaps[..., : classes - 1] ** 2).sum(axis=2).T]
    assert_allclose(space.squared_distances(y), plain, rtol=1e-9)


@pytest.mark.parametrize("classes", [1, 3])
def test_conformity_is_the_share_of_a_classes_own_samples_that_fit_worse(classes):
    model, fresh = specsort.train(fruit(150)[: 150 * classes], "pca-lda"), fruit(300, seed=1)[: 300 * classes]
    own = model.classify(fresh).conformity[np.arange(len(fresh)), np.arange(classes).repeat(300)]
    assert_allclose(np.quantile(own, [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.12)


@pytest.mark.parametrize("recipe", [name for name, each in builtin_recipes().items() if each.serves_classes])
def test_every_recipe_has_a_test_of_fit_and_takes_one_class(recipe):
    for spectra in (fruit(), APPLES):
        model = loads(specsort.train(spectra, recipe).to_bytes())
        usual = APPLES.y.mean(axis=0)
        own, blend = model.classify(np.array([usual, usual + band(1475, 0.15)])).records()
        assert own["conformity"]["apple"] > own["min_conformity"]["apple"] > blend["conformity"]["apple"]
        assert (blend["verdict"], blend["confidence"]) == ("unknown", None)


def test_a_growing_difference_goes_from_the_label_to_the_edge_to_unknown():
    model = specsort.train(APPLES)
    result = model.classify(fruit(seed=1).y[0] + np.array([band(1475, h) for h in np.linspace(0, 0.1, 200)]))
    assert list(dict.fromkeys(result.verdict)) == ["classified", "ambiguous", "unknown"]
    assert "edge of its nearest class" in result.reason[result.verdict == "ambiguous"][0]
    assert np.isnan(result.confidence).all()


def test_a_close_pair_among_far_classes_gets_its_labels():
    def library(samples, seed):
        shapes = [band(950 + 28 * c, 0.3) for c in range(29)] + [band(950, 0.3) + band(1300, 0.02)]
        y = (
            0.5
            + np.repeat(shapes, samples, axis=0)
            + np.random.default_rng(seed).normal(0, 0.002, (30 * samples, 120))
        )
        return specsort.Spectra(AXIS, y, labels=np.arange(30).repeat(samples))

    fresh = library(20, 1)
    right = specsort.train(library(5, 0), "pixels").classify(fresh).label == fresh.labels
    assert right.mean() > 0.95 and right[np.isin(fresh.labels, ["0", "29"])].mean() > 0.8


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("fault", ["blank", "spike", "foreign"])
def test_gross_outliers_are_named_and_leave_no_trace(fault, copies):
    clean, noise = fruit(), np.random.default_rng(0).normal(0, 0.0005, (copies, 120))
    scan = {"blank": 0.002, "spike": clean.y[0] + 0.2 * (AXIS[50] == AXIS), "foreign": 0.5 + band(1500, 0.4)}[
        fault
    ]
    spoilt = clean.replace(y=np.vstack([scan + noise, clean.y[copies:]]))
    with pytest.warns(
        specsort.OutlierWarning, match="apple-0-., spectrum . .apple, .* times the usual"
    ) as caught:
        model = specsort.train(spoilt, "pca-lda")
    assert len(caught) == copies and [each.spectrum for each in model.manifest.outliers] == [1, 2, 3][:copies]
    fresh = fruit(seed=1)
    assert (
        model.classify(fresh).records() == specsort.train(clean[copies:], "pca-lda").classify(fresh).records()
    )


def test_the_report_says_what_the_model_can_catch():
    spectra = fruit()
    training = fit(spectra.replace(y=np.vstack([spectra.y[0] + band(1500, 1), spectra.y[1:]])), "pca-lda")
    diagnosis = diagnose(training)
    assert "apple-0-0" in diagnosis.warnings[0]
    assert len(diagnosis.blends) == 6 and all(0.02 <= blend.share <= 0.3 for blend in diagnosis.blends)
    html = training_report(training, diagnosis)
    assert all(
        words in html for words in ("Distance plot", "estimate from numerical blends", "Class left out")
    )


def test_a_challenge_set_may_be_foreign_alone():
    training = fit(APPLES)
    assert "Authentic material alone" in training_report(training, diagnose(training))
    found = evaluate(training.model, fruit()[12:])
    assert found.figures is None and {n: f.share_labelled for n, f in found.untrained.items()} == {
        "pear": 0,
        "plum": 0,
    }
    assert "foreign material alone" in evaluation_report(found)


@pytest.mark.parametrize(("components", "alpha"), [(1, 0.2), (2, 0.01), (5, 0.05)])
def test_ddsimca_decides_as_the_package_does_and_so_does_its_recipe(components, alpha, tmp_path):
    y = fruit(200, seed=1).y[:200] + np.array([band(1475, h) for h in np.linspace(0, 0.005, 200)])
    theirs = authenticity.package_accepts(APPLES.y, y, components, alpha)
    assert 0 < theirs.mean() < 1
    assert (DDSIMCA(components, alpha).fit(APPLES.y).accepts(y)[:, 0] == theirs).all()
    (file := tmp_path / "r.toml").write_text(
        f'steps = [{{method = "DDSIMCA", n_components = {components}, alpha = {alpha}}}]'
    )
    result = specsort.train(APPLES, file).classify(y)
    passed = result.gate_score <= 1
    assert ((result.verdict == "classified") == theirs)[passed].all() and passed.mean() > 0.5


@needs_data
def test_oregano_as_published():
    oregano = challenge("oregano", "set")
    with pytest.warns(specsort.OutlierWarning, match="Drg12"):
        accepted = (
            specsort.train(oregano[oregano.labels == "train"]).classify(oregano).verdict == "classified"
        )
    assert (
        accepted[oregano.labels == "test"].sum() >= 17 and accepted[oregano.labels == "nontarget"].sum() <= 3
    )


@needs_data
@pytest.mark.filterwarnings("ignore::specsort_models.errors.OutlierWarning")
@pytest.mark.parametrize(("name", "substitute"), [("mango", "Kweni"), ("meat", "Chicken")])
def test_a_close_relative_seldom_gets_a_label(name, substitute):
    data = Dataset.of(labelled(name))
    own = data.spectra.labels == substitute
    model = specsort.train(data.spectra[training_rows(data, 0.7, 0) & ~own])
    assert np.mean(model.classify(data.y[own]).verdict == "classified") < 0.3


@needs_data
def test_an_empty_crystal_does_not_let_a_blend_through():
    sets, blends = authenticity.spoilt_meat()
    with pytest.warns(specsort.OutlierWarning):
        assert "classified" not in specsort.train(sets["An empty crystal"]).classify(blends).verdict


@needs_data
def test_one_scan_of_a_close_relative_does_not_open_a_single_class():
    meat = labelled("meat")
    pork, poultry = meat[meat.labels == "Pork"], meat[meat.labels != "Pork"]
    with pytest.warns(specsort.OutlierWarning):
        model = specsort.train(pork.replace(y=np.vstack([meat.y[meat.labels == "Turkey"][0], pork.y[1:]])))
    assert model.manifest.outliers[0].spectrum == 1
    assert np.mean(model.classify(poultry).verdict == "classified") <= 0.05


@needs_data
def test_a_blank_sample_among_three_is_left_out_whole():
    meat = labelled("meat")
    pork = np.flatnonzero(meat.labels == "Pork")
    few = meat[np.r_[pork[:6], np.flatnonzero(meat.labels != "Pork")]]
    blanks = np.random.default_rng(0).normal(0.002, 0.0005, (2, len(meat.x)))
    with pytest.warns(specsort.OutlierWarning):
        model = specsort.train(few.replace(y=np.vstack([blanks, few.y[2:]])), "pca-lda")
    assert [each.spectrum for each in model.manifest.outliers][:2] == [1, 2]


def test_two_spectra_of_one_class_are_too_few():
    with pytest.raises(specsort.SpecsortError, match="at least 3 spectra"):
        specsort.train(fruit()[:2].replace(samples=["a", "b"]))
