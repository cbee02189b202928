import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

import specsort
from benchmarks.accuracy import quantities
from specsort_models import PLS, AutoRegressor
from specsort_models.auto.regression import Problem
from specsort_models.auto.ridge import Decomposition
from tests.quantities.mixtures import fat_alone
from tests.support import needs_data


@pytest.mark.parametrize("components", [1, 4, 12])
def test_pls_matches_scikit_learn(components):
    known, new = fat_alone(), fat_alone(10, seed=1).y
    theirs = PLSRegression(components, scale=False).fit(known.y, known.quantities["fat"])
    assert_allclose(PLS(components).fit(known.y, known.quantities["fat"]).predict(new), theirs.predict(new))


def test_the_frozen_pls_recipe_matches_scipy_and_scikit_learn():
    known, new = fat_alone(), fat_alone(10, seed=1)

    def prepared(y):
        return savgol_filter((y - y.mean(axis=1, keepdims=True)) / y.std(axis=1, keepdims=True), 15, 2, 1)

    theirs = PLSRegression(5, scale=False).fit(prepared(known.y), known.quantities["fat"])
    ours = specsort.train(known, "pls", PLS__n_components=5).classify(new).quantities["fat"]
    assert_allclose(ours.value, theirs.predict(prepared(new.y)), rtol=1e-7)


def test_closed_form_errors_are_those_of_leaving_each_sample_out():
    spectra, groups = fat_alone(12, replicates=2), np.r_[np.arange(10).repeat(2), 10, 11, 11, 11]
    values, parts = spectra.quantities["fat"], Decomposition(spectra.y)
    found, ridge = (
        Problem(values, groups).solve(parts, np.array([1e-3])),
        Ridge(1e-3 * parts.eigenvalues.sum()),
    )
    assert_allclose(
        found.held_out, cross_val_predict(ridge, spectra.y, values, groups=groups, cv=LeaveOneGroupOut())
    )
    assert_allclose(
        spectra.y @ found.weights[0] + found.offset, ridge.fit(spectra.y, values).predict(spectra.y)
    )


def test_auto_finds_a_curve_and_keeps_a_line_linear():
    known, new = fat_alone(120), fat_alone(200, seed=1)
    for curve, kind, error in (np.positive, "linear", 0.12), (lambda fat: (fat - 5) ** 2, "ensemble", 0.7):
        auto = AutoRegressor().fit(known.y, curve(known.quantities["fat"]))
        assert auto.freeze().head.kind() == kind
        assert np.std(auto.predict(new.y) - curve(new.quantities["fat"])) < error


@needs_data
@pytest.mark.parametrize(("task", "most"), [("tecator fat", 0.35), ("corn mp6 oil, 40", 1.0)])
def test_auto_beats_the_pls_grid(task, most):
    ours, theirs = (quantities.contest(method, task, 0)[0] for method in (quantities.auto, quantities.grid))
    assert ours < most * theirs
