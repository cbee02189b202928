"""A table's numbers against float()."""

import numpy as np
import pytest

from specsort_drivers.formats.numbers import number, parse_plain


@pytest.mark.parametrize("style", ["{!r}", "{:.18e}", "{:+.6E}", "{:.15g}", " {:.3e} "])
def test_numbers_round_as_float_does(style):
    random = np.random.default_rng(0)
    numbers = random.normal(size=2000) * 10.0 ** random.choice([-60, -12, -3, 0, 0, 0, 3, 30], 2000)
    halfway = (random.integers(2**52, 2**53, 500) * 2 + 1).tolist()
    cells = [*map(style.format, numbers.tolist()), *(f"{n}{end}" for n in halfway for end in ("", ".001"))]
    assert parse_plain([cell.encode() for cell in cells], out := np.empty(len(cells)))
    assert out.tolist() == list(map(float, cells)) == list(map(number, cells))


@pytest.mark.parametrize(
    "cell", ["四", "½", "n", "-", ".", "1e", "1,5", "1 2", "1.2.3", "1_0", "0x10", '"1"']
)
def test_what_is_no_plain_number_is_passed_on(cell):
    assert not parse_plain([cell.encode()], np.empty(1))
