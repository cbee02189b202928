import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose

from specsort_models.compiling.vectormath import exp, expm1, log


@numba.njit(fastmath={"reassoc", "contract", "nsz"})
def apply(x, out):
    for k in range(len(x)):
        out[0, k], out[1, k], out[2, k] = exp(x[k]), expm1(x[k]), log(abs(x[k]))


@pytest.mark.parametrize(("dtype", "limit"), [(np.float32, 87), (np.float64, 708)])
def test_against_numpy(dtype, limit):
    sizes = np.concatenate([np.geomspace(1e-30, limit, 5000), np.linspace(0.3, limit, 5000)])
    x = np.concatenate([sizes, -sizes, [-np.inf, -limit - 1, np.inf, np.nan]]).astype(dtype)
    out = np.empty((3, len(x)), dtype)
    apply(x, out)
    exact = x[:-4].astype(np.longdouble)
    expected = np.exp(exact), np.expm1(exact), np.log(np.abs(exact))
    assert_allclose(out[:, :-4], np.array(expected, float), rtol=6 * np.finfo(dtype).eps)
    assert out[0, -4:-2].tolist() == [0, 0]
    assert out[1, -4:-2].tolist() == [-1, -1]
    assert np.isfinite(out[0, -2])
    assert np.isnan(out[0, -1])
