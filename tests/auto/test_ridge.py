"""The closed forms behind `auto`, against refitting and against scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge

from specsort_models.auto.ridge import Decomposition, Problem, held_out_errors


@pytest.mark.parametrize("columns", [6, 60])
def test_leaving_samples_out_equals_refitting(columns):
    random = np.random.default_rng(0)
    groups = random.permutation(np.arange(12).repeat([1, 2, 3] * 4))
    values, problem = random.normal(size=(24, columns)), Problem(groups % 3, groups)
    parts, targets = Decomposition(values), problem.codes[problem.truth]
    ridges = np.array([0.1, 30])
    shrinkage = parts.eigenvalues / (parts.eigenvalues + ridges[:, None])
    fitted = parts.basis @ (shrinkage[:, :, None] * (parts.basis.T @ targets))
    errors = held_out_errors(parts.basis, shrinkage, (targets - fitted).mT, problem.blocks)
    held_out = (problem.targets - errors - problem.others_mean).mT
    for ridge, found in zip(ridges, held_out, strict=True):
        for own in groups == np.arange(12)[:, None]:
            refitted = Ridge(ridge).fit(values[~own], targets[~own]).predict(values[own])
            assert_allclose(found[own], refitted - targets[~own].mean(axis=0), atol=1e-7)


def test_without_a_ridge_the_odds_are_those_of_lda_with_equal_priors():
    random = np.random.default_rng(0)
    truth = random.choice(3, 4000, p=[0.7, 0.2, 0.1])
    values = (random.normal(size=(4000, 5)) + random.normal(size=(3, 5))[truth]) @ random.normal(size=(5, 5))
    found = Decomposition(values).discriminant(Problem(truth, np.arange(4000)), np.array([1e-10]))
    peer = LinearDiscriminantAnalysis(priors=np.full(3, 1 / 3)).fit(values, truth)
    ours = softmax(values @ found.weights.T + found.offset, axis=1)
    assert_allclose(ours, peer.predict_proba(values), atol=0.02)
