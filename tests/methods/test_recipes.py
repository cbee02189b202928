"""Every method in a recipe: frozen, saved, loaded, and answering as its plain estimator does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import specsort
from specsort_models.model import loads
from specsort_models.recipes import Recipe, load_recipe
from specsort_models.recipes.variants import with_method
from specsort_models.training import fit
from tests.serving import fruit
from tests.support import DATA, needs_data

CLUSTERING = ["FCM", "GK", "IPCM", "GKIPCM", "FGNC", "NDCM", "KHM", "FKHM", "FKCN", "FKHKCN"]
PCA = {"method": "PCA", "n_components": 3}
CLASSIFIERS = {
    "PLSDA": [{"method": "MSC"}, {"method": "PLSDA", "n_components": 3}],
    "SPA and LSSVM": [
        {"method": "SNV"},
        {"method": "SPA", "max_bands": 3},
        {"method": "LSSVM", "gamma": 100},
    ],
    "LoadingPeaks and EELM": [{"method": "SNV"}, {"method": "LoadingPeaks"}, {"method": "EELM"}],
    "BPANN": [PCA, {"method": "BPANN", "max_iter": 200}],
}


def served(recipe):
    training, unseen = fit(fruit(8), recipe), fruit(5, seed=1)
    model = loads(training.model.to_bytes())
    result = model.classify(unseen)
    assert_array_equal(result.nearest, unseen.labels)
    assert_allclose(model.classify(unseen.y[3]).membership[0], result.membership[3], atol=1e-9)
    return training.pipeline.steps[-1], training.pipeline.features(unseen.y), model, unseen


@pytest.mark.parametrize("method", CLUSTERING)
def test_clustering_is_served_with_its_own_memberships(method):
    plain, features, model, unseen = served(with_method(load_recipe("pca-lda"), method))
    result = model.classify(unseen)
    assert_allclose(result.membership, plain.predict_membership(features), atol=1e-9)
    assert (result.typicality is not None) == (method in ("IPCM", "GKIPCM"))
    assert (result.noise is not None) == (method in ("FGNC", "NDCM"))
    if result.noise is not None:
        assert_allclose(result.noise + result.membership.sum(axis=1), 1)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_classifiers_are_served_with_their_own_scores(name):
    plain, features, model, unseen = served(Recipe(steps=CLASSIFIERS[name]))
    assert_allclose(model.frozen.scores(unseen.y).T, plain.class_scores(features), atol=1e-9)


@pytest.mark.parametrize("name", ["chrysanthemum", "fkhkcn", "fruit", "milk"])
def test_paper_recipes_adapt_to_a_tiny_set(name):
    model, unseen = specsort.train(fruit(3), name), fruit(5, seed=1)
    assert np.mean(model.classify(unseen).nearest == unseen.labels) >= 0.9


@needs_data
@pytest.mark.parametrize("name", ["chrysanthemum", "fkhkcn"])
def test_paper_recipes_on_real_meat(name):
    assert specsort.train(specsort.read(DATA / "labelled/meat.csv"), name).manifest.validation.accuracy > 0.93
