"""The matrices that are taken from a MAT file without the worker, against SciPy."""

import contextlib
import io
import struct
import warnings
import zlib
from pathlib import Path

import numpy as np
import pytest
import scipy.io

from specsort_drivers.formats import matlab_variables, unpackers
from specsort_drivers.formats.matlab_variables import of_version_5
from specsort_models.errors import DataError
from tests.formats import examples
from tests.formats.examples import X, Y

# Saved by MATLAB itself, which stores whole numbers in smaller types.
FROM_MATLAB = sorted(Path(scipy.io.__file__).parent.glob("matlab/tests/data/test[!h]*_[67].*_GLNX86.mat"))


def saved(compressed, **variables):
    scipy.io.savemat(file := io.BytesIO(), variables, do_compression=compressed)
    return file.getvalue()


def assert_as_scipy(data):
    with warnings.catch_warnings(action="ignore"):
        names, arrays = unpackers.matlab(data)
    found = of_version_5(data)
    assert list(found) == names
    for ours, theirs in zip(found.values(), arrays, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=ours.ndim > 0)


@pytest.mark.parametrize("compressed", [False, True])
def test_real_matrices_need_no_worker(compressed, monkeypatch):
    monkeypatch.delattr(matlab_variables, "unpack_in_worker")
    kinds = {f"as_{kind}": (Y * 99).astype(kind) for kind in "bBhHiIqQfd"}
    assert_as_scipy(saved(compressed, x=X, column=X[:, None], one=np.uint8(7), flags=Y > 0.5, **kinds))


@pytest.mark.parametrize("compressed", [False, True])
def test_other_variables_keep_their_places_among_them(compressed):
    others = {"label": list("aabb"), "x": X, "set": {"data": Y}, "cube": np.ones((2, 3, 4)), "waves": Y * 1j}
    many = {f"v{n}": n for n in range(110)}
    assert_as_scipy(saved(compressed, spectra_=Y, none=np.empty((0, 3)), **others, **many))


@pytest.mark.skipif(not FROM_MATLAB, reason="this SciPy has no test files")
def test_files_from_matlab():
    for path in FROM_MATLAB:
        assert_as_scipy(path.read_bytes())


def test_a_matrix_is_not_unpacked_past_the_size_that_it_states(monkeypatch):
    monkeypatch.setattr(matlab_variables, "_in_worker", lambda data: {"for the worker": len(data)})
    packed = zlib.compress(saved(False, y=Y)[128:] + bytes(1_000_000))
    data = examples.mat()[:128] + struct.pack("<II", 15, len(packed)) + packed
    assert of_version_5(data) == {"for the worker": len(data)}


@pytest.mark.parametrize("compressed", [False, True])
def test_a_changed_byte_gives_nothing_but_arrays_or_a_refusal(compressed, monkeypatch):
    monkeypatch.setattr(matlab_variables, "_in_worker", lambda _: {})
    data, whole = saved(compressed, y=Y[:2, :3]), 0
    for at in range(128, len(data)):
        for byte in (0, 1, 15, 255):
            with contextlib.suppress(DataError):
                found = of_version_5(data[:at] + bytes([byte]) + data[at + 1 :])
                assert sum(array.nbytes for array in found.values()) <= 48
                whole += len(found)
    assert whole


def test_a_file_that_ends_in_zeros_is_refused_at_the_first(monkeypatch):
    monkeypatch.delattr(matlab_variables, "unpack_in_worker")
    with pytest.raises(DataError, match="damaged"):
        of_version_5(saved(False, y=Y) + bytes(8000))
