"""The Python door for people who keep their spectra in pandas."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cross_decomposition import PLSRegression

import specsort
from specsort_models import PLSDA
from specsort_models.errors import DataError, NeedlessTransferError, RecipeError
from specsort_models.evaluation import evaluate
from tests.models.test_provenance import X, meats

SPECTRA = meats()


@pytest.fixture(scope="module")
def model():
    return specsort.train(SPECTRA, "pca-lda")


@pytest.mark.parametrize(
    "heading", [float, str, "X{}".format, "{} cm-1".format, lambda x: f"{x}".replace(".", ",")]
)
def test_a_descending_frame_is_its_spectra(heading, model):
    frame = pd.DataFrame(SPECTRA.y, SPECTRA.samples, [heading(x) for x in X]).iloc[:, ::-1]
    frame = frame.assign(Class=SPECTRA.labels, fat2=1.5)
    spectra = specsort.Spectra(frame)
    for name in ("x", "y", "samples", "labels"):
        assert_array_equal(getattr(spectra, name), getattr(SPECTRA, name))
    expected = model.classify(SPECTRA)
    assert model.classify(frame).records() == expected.records()
    assert model.classify(frame.iloc[3]).records() == model.classify(SPECTRA[3]).records()


def test_an_index_of_classes_names_no_samples():
    frame = pd.DataFrame(SPECTRA.y, SPECTRA.labels, X)
    assert specsort.Spectra(frame, labels=frame.index).samples is None


def test_headings_that_are_rounded_or_only_count_leave_the_values_alone(model):
    for columns in (None, X.round(), [f"band{n + 1}" for n in range(len(X))]):
        assert_array_equal(model.align(pd.DataFrame(SPECTRA.y, columns=columns)), SPECTRA.y)
    assert_array_equal(specsort.Spectra(X, pd.DataFrame(SPECTRA.y, columns=X).iloc[:, ::-1]).y, SPECTRA.y)
    with pytest.raises(DataError, match="headings"):
        specsort.Spectra(pd.DataFrame(SPECTRA.y))


def test_headings_are_the_models_axis_whichever_way_a_half_was_rounded():
    x = 900 + 2.25 * np.arange(len(X))
    model = specsort.train(SPECTRA.replace(x=x), "pca-lda")
    for headings in np.floor(x + 0.5), np.floor(10 * x + 0.5) / 10:  # as a spreadsheet rounds
        np.testing.assert_array_equal(model.align(pd.DataFrame(SPECTRA.y, columns=headings)), SPECTRA.y)
    for other in np.ceil(x), x + 0.01:
        expected = np.interp(x, other, SPECTRA.y[0])
        np.testing.assert_allclose(model.align(pd.DataFrame(SPECTRA.y, columns=other))[0], expected)


def test_rounded_headings_change_no_claim_evaluation_or_transfer():
    fine = SPECTRA.replace(x=X / 16)  # so that rounding moves a point by up to a third of a step
    model, exact = specsort.train(fine, "pca-lda"), fine.to_frame()
    rounded = exact.rename(columns=dict(zip(exact.columns[-len(X) :], fine.x.round(), strict=True)))
    assert specsort.check_claim(model, rounded, "pork") == specsort.check_claim(model, exact, "pork")
    assert evaluate(model, rounded).figures == evaluate(model, exact).figures
    with pytest.raises(NeedlessTransferError):
        model.transfer(rounded, exact)


def test_training_takes_a_frame_and_names_of_its_columns(model):
    frame = SPECTRA.to_frame().rename(columns={"label": "Meat", "sample": "lot"}).set_index("lot")
    trained = specsort.train(frame, "pca-lda", labels="Meat", samples="lot")
    assert trained.manifest.validation == model.manifest.validation
    assert trained.provenance.samples == model.provenance.samples
    with pytest.raises(DataError, match=r"no column 'kind'.*'lot', 'meat'"):
        specsort.train(frame, labels="kind")


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA, np.float32("nan")])
def test_a_missing_label_is_no_class(missing):
    labels = [*SPECTRA.labels[:-2], missing, missing]
    with pytest.raises(DataError, match=r"Spectrum 47 \(sample m23\), like 1 more, has no label"):
        specsort.train(SPECTRA.replace(labels=labels))


def test_results_as_a_frame_keep_the_index(model):
    frame = SPECTRA.to_frame().set_axis(range(100, 148))
    frame.iloc[1, 5] = np.nan
    result = model.classify(frame)
    table = result.to_frame()
    assert table.index.equals(frame.index)
    assert table["verdict"].tolist() == result.verdict.tolist()
    assert table.loc[101, "verdict"] == "bad_scan"
    assert_array_equal(table[["membership.beef", "membership.pork"]], result.membership)
    assert model.classify(SPECTRA).to_frame().index.tolist() == SPECTRA.samples.tolist()


def test_recipe_settings_as_keywords():
    recipe = specsort.train(SPECTRA, "pca-lda", min_confidence=0.9, PCA__n_components=3).manifest.recipe
    assert recipe["min_confidence"] == 0.9
    assert {"method": "PCA", "n_components": 3}.items() <= recipe["steps"][-3].items()
    for wrong in ({"min_confidence": 2}, {"colour": 1}):
        with pytest.raises(RecipeError, match=next(iter(wrong))):
            specsort.train(SPECTRA, "pca-lda", **wrong)


def test_plsda_matches_scikit_learn_and_the_vip_formula():
    random = np.random.default_rng(0)
    labels = np.arange(60) % 3
    points = random.normal(size=(60, 8)) + np.outer(labels, [2, 0, 0, 1, 0, 0, 0, 0])
    targets = np.eye(3)[labels]
    ours, peer = (
        PLSDA(3).fit(points, labels),
        PLSRegression(3, scale=False, tol=1e-20, max_iter=5000).fit(points, targets),
    )
    signs = np.sign((ours.x_weights_ * peer.x_weights_).sum(axis=0))
    for name in ("x_scores_", "x_weights_", "x_loadings_", "y_loadings_"):
        assert_allclose(getattr(ours, name) * signs, getattr(peer, name), atol=1e-6)
    assert_allclose(ours.transform(points), ours.x_scores_, atol=1e-10)
    explained = [
        np.sum(np.outer(t, q) ** 2) for t, q in zip(peer.x_scores_.T, peer.y_loadings_.T, strict=True)
    ]
    assert_allclose(ours.vip_, np.sqrt(8 * np.average(peer.x_weights_**2, 1, explained)), atol=1e-6)


def test_pandas_is_not_imported():
    program = "import sys; from specsort import Spectra, load, read; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
