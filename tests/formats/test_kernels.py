"""The kernel for large tables against float()."""

import numpy as np
import pytest

from specsort_drivers.formats.tables.delimited import Table
from tests.robustness.effort import EFFORT


def parsed(cells, separator=";", mark="."):
    """Each cell's value, and its row's count of missing values: -1 where the kernel passes."""
    text = "".join(f"a{separator}{cell}{separator}z\r\n" for cell in cells).encode()
    out = np.empty((len(cells), 1))
    return out[:, 0], Table(text, separator).parse_large(0, [1], 3, mark, out)


@pytest.mark.parametrize("style", ["{!r}", "{:.18e}", "{:+.6E}", "{:.15g}", '"{:.17g}"', " {:.3e} "])
def test_numbers_round_as_float_does(style):
    random, count = np.random.default_rng(0), 5000 * EFFORT
    numbers = random.normal(size=count) * 10.0 ** random.choice([-60, -12, -3, 0, 0, 0, 3, 30], count)
    cells = [style.format(number) for number in numbers.tolist()]
    values, missing = parsed(cells)
    assert (missing == 0).all()
    assert values.tolist() == [float(cell.strip('"')) for cell in cells]


def test_a_number_near_halfway_between_two_floats_is_right_or_passed_on():
    odd = np.random.default_rng(0).integers(2**52, 2**53, 2000 * EFFORT) * 2 + 1
    cells = [f"{whole}{tail}" for whole in odd.tolist() for tail in ("", ".001", "0e-1", "99e-2")]
    values, missing = parsed(cells)
    assert 0.2 < np.mean(missing == 0) < 1
    assert values[missing == 0].tolist() == [float(c) for c, m in zip(cells, missing, strict=True) if m == 0]


def test_what_is_no_plain_number_is_missing_or_passed_on():
    assert parsed(["", "NA", "nan", "NaN", '""'])[1].tolist() == [1] * 5
    odd = [
        "n",
        "nano",
        "-",
        ".",
        "1e",
        "1e+",
        "1,5",
        "1 2",
        "1.2.3",
        "1e999",
        "1e-400",
        "1" * 25,
        '"1"2',
        "1;2",
        "-nan",
    ]
    assert parsed(odd)[1].tolist() == [-1] * len(odd)
    assert parsed(['"1,5"', "2"], ",", ",")[0].tolist() == [1.5, 2]
