import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specsort_models.errors import AxisError, DataError
from specsort_models.spectra import Spectra
from specsort_models.units import XUnit, YUnit, convert_x, convert_y, parse_y_unit


@given(st.permutations(range(8)))
def test_values_follow_their_axis_into_order(order):
    x = np.array(order, dtype=float)
    spectra = Spectra(x=x, y=[x * 2, x + 1])
    assert spectra.x.tolist() == list(range(8))
    assert spectra.y.tolist() == [list(range(0, 16, 2)), list(range(1, 9))]
    assert spectra.y.flags.c_contiguous


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": [1, 2, 2], "y": [1, 2, 3]}, "2 more than once"),
        ({"x": [1, np.nan], "y": [1, 2]}, "not a finite"),
        ({"x": [1, 2], "y": [1, 2, 3]}, "x has 2 points"),
        ({"x": [1, 2], "y": [[1, 2], [1]]}, "equal length"),
        ({"x": [1, 2], "y": [1, 2], "labels": ["a", "b"]}, "1 spectra but 2 labels"),
        ({"x": [1, 2], "y": [1, 2], "x_unit": "feet"}, "not an x unit"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(DataError, match=message):
        Spectra(**arguments)


def test_picking_rows_keeps_their_names():
    spectra = Spectra([1, 2], [[1, 2], [3, 4], [5, 6]], labels=["a", "b", "a"], samples=[7, 8, 9])
    picked = spectra[spectra.labels == "a"]
    assert picked.y.tolist() == [[1, 2], [5, 6]]
    assert picked.samples.tolist() == ["7", "9"]


def test_known_conversions():
    assert convert_x(np.array([4000.0]), XUnit.WAVENUMBER, XUnit.NANOMETRE) == pytest.approx(2500)
    assert convert_x(np.array([2.5]), XUnit.MICROMETRE, XUnit.WAVENUMBER) == pytest.approx(4000)
    assert convert_y(np.array([1.0]), parse_y_unit("%T"), YUnit.ABSORBANCE) == pytest.approx(2)
    assert convert_y(np.array([1.0]), parse_y_unit("Log (1/R)"), YUnit.REFLECTANCE) == pytest.approx(0.1)
    with pytest.raises(AxisError, match="single beam cannot be converted"):
        convert_y(np.ones(1), YUnit.SINGLE_BEAM, YUnit.ABSORBANCE)
