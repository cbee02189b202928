import ast
import gc
import io
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from specsort.ingest.npy import split_npy
from specsort_models.model import loads
from specsort_models.npy_header import read_header
from tests.serving import fruit


def saved(array, version=None):
    np.lib.format.write_array(stream := io.BytesIO(), array, version)
    return stream.getvalue()


def headed(text):
    return b"\x93NUMPY\1\0" + len(text).to_bytes(2, "little") + text.encode()


@contextmanager
def parser_in_use():
    """Every garbage collection parses some Python, as another thread may at that moment."""
    threshold = gc.get_threshold()
    gc.callbacks.append(lambda *_: ast.parse("1"))
    gc.set_threshold(1, 10**9, 10**9)
    try:
        yield
    finally:
        gc.set_threshold(*threshold)
        gc.callbacks.pop()


def test_a_model_loads_while_pythons_parser_is_in_use(fruit_model):
    data = fruit_model.to_bytes()
    loads(data)  # compiles
    with parser_in_use():
        model = loads(data)
    assert model.to_bytes() == data


def test_a_request_is_read_while_pythons_parser_is_in_use():
    y = fruit().y
    body = saved(y)
    with parser_in_use():
        values, _ = split_npy(body, y.size)
    assert np.array_equal(values, y)


@given(
    dtype=arrays.scalar_dtypes(),
    shape=arrays.array_shapes(min_dims=0, max_dims=3, min_side=0),
    order=st.sampled_from("CF"),
    version=st.sampled_from([(1, 0), (2, 0), (3, 0)]),
)
def test_a_header_reads_as_numpy_reads_it(dtype, shape, order, version):
    data = saved(np.zeros(shape, dtype, order), version)
    header, array = read_header(data), np.load(io.BytesIO(data))
    assert (header.shape, header.dtype, header.start) == (array.shape, array.dtype, len(data) - array.nbytes)
    assert header.order == ("C" if array.flags.c_contiguous else "F")


@pytest.mark.parametrize(
    "text",
    [
        "{'descr':'<f4','fortran_order':True,'shape':(2,3)}\n",
        '{"shape": ( 2 , 3 , ), "fortran_order" : True, "descr": "<f4"}',
        "{'descr': 'float32', 'fortran_order': True, 'shape': (2L, 3L), }",
    ],
)
def test_other_writers_spell_a_header_differently(text):
    assert read_header(headed(text)) == ((2, 3), "F", np.float32, 10 + len(text))


@pytest.mark.parametrize(
    "data",
    [
        b"",
        saved(np.zeros(2))[:100],
        saved(np.zeros(2)).replace(b"NUMPY", b"NUMPX"),
        saved(np.zeros(2)).replace(b"<f8", b"<f7"),
        saved(np.zeros(2)).replace(b"False", b"maybe"),
        saved(np.zeros(2)).replace(b"(2,),", b"(2.5)"),
        headed("{'descr': '<f8', 'fortran_order': False, 'shape': (2,)}" + " " * 10_000),
    ],
    ids=range(7),
)
def test_a_damaged_header_is_refused(data):
    with pytest.raises(ValueError):
        read_header(data)
