import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from specsort_models import SPA, LoadingPeaks
from specsort_models.bands.spa import prefix_errors, projection_chains
from specsort_models.errors import DataError
from tests.support import known_answers


def test_spa_known_answers():
    vectors = known_answers()
    known, values, labels = (
        vectors["spa"],
        np.array(vectors["spectra"]["values"]),
        vectors["spectra"]["labels"],
    )
    centred = values - values.mean(axis=0)
    chains = projection_chains(centred, np.arange(12), 4)
    assert_array_equal(chains, known["chain_from_each_start"])
    errors = prefix_errors(centred, chains, np.eye(3)[labels], np.arange(12))
    assert_allclose(errors[0], known["rmse_of_prefixes_from_start_0"], rtol=1e-8)
    fit = SPA(4).fit(values, labels)
    assert set(fit.bands_) == set(known["selected"])
    assert_allclose(fit.rmse_, known["selected_rmse"], rtol=1e-8)


@given(st.integers(0, 1000))
def test_spa_matches_deflating_and_refitting(seed):
    random = np.random.default_rng(seed)
    x, labels, groups = random.normal(size=(24, 9)), np.arange(24) % 3, random.permutation(24) % 7
    fit, rest = SPA(4).fit(x, labels, groups=groups), x - x.mean(axis=0)
    for band, following in zip(fit.bands_, fit.bands_[1:], strict=False):
        v = rest[:, band]
        rest = rest - np.outer(v, v @ rest) / (v @ v)
        assert np.linalg.norm(rest, axis=0).argmax() == following
    design, targets = np.column_stack([np.ones(24), x[:, fit.bands_]]), np.eye(3)[labels]
    residuals = [
        targets[groups == g]
        - design[groups == g] @ np.linalg.lstsq(design[groups != g], targets[groups != g])[0]
        for g in range(7)
    ]
    assert fit.rmse_ == pytest.approx(np.sqrt(np.mean(np.vstack(residuals) ** 2)))


def test_spa_finds_the_telling_band_among_many():
    x, labels = np.random.default_rng(0).normal(size=(40, 600)), np.arange(40) % 2
    x[:, 555] = labels + 0.05 * x[:, 555]
    assert 555 in SPA().fit(x, labels).bands_


def test_spa_stops_at_the_rank_and_skips_constant_bands():
    base, labels = np.random.default_rng(0).normal(size=(20, 2)), np.arange(20) % 2
    bands = SPA().fit(np.column_stack([np.ones(20), base, base @ [1, 2], base]), labels).bands_
    assert len(bands) <= 2
    assert 0 not in bands
    with pytest.raises(DataError, match="all the same"):
        SPA().fit(np.ones((20, 5)), labels)


def test_loading_peaks_take_turns_and_keep_their_distance():
    def bump(centre):
        return np.exp(-(((np.arange(300) - centre) / 1.5) ** 2))

    shapes = [bump(50) + 0.9 * bump(55) + 0.5 * bump(200), bump(299) - 0.7 * bump(120)]
    amounts = np.array([[3, 1], [3, -1], [-3, 1], [-3, -1]])
    fit = LoadingPeaks(n_bands=4, n_components=2).fit(amounts @ shapes)
    assert fit.bands_.tolist() == [50, 299, 200, 120]
    assert fit.get_support(indices=True).tolist() == [50, 120, 200, 299]
