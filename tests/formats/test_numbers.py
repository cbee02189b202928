"""A table's numbers against float()."""

import csv
import io

import numpy as np
import pytest

from specsort_drivers.formats import read_bytes
from specsort_drivers.formats.numbers import number
from specsort_drivers.formats.tables import delimited
from specsort_drivers.formats.tables.blocks import parse_rows


def parse(cells):
    return parse_rows("".join(f"{cell}\n" for cell in cells).encode(), ";", ".", np.ones(1, bool))


@pytest.mark.parametrize("style", ["{!r}", "{:.18e}", "{:+.6E}", "{:.15g}", " {:.3e} "])
def test_numbers_round_as_float_does(style):
    random = np.random.default_rng(0)
    numbers = random.normal(size=2000) * 10.0 ** random.choice([-60, -12, -3, 0, 0, 0, 3, 30], 2000)
    halfway = (random.integers(2**52, 2**53, 500) * 2 + 1).tolist()
    cells = [*map(style.format, numbers.tolist()), *(f"{n}{end}" for n in halfway for end in ("", ".001"))]
    parsed, is_plain = parse(cells)
    assert is_plain.all()
    assert parsed.ravel().tolist() == list(map(float, cells)) == list(map(number, cells))


@pytest.mark.parametrize(
    "cell", ["四", "½", "n", "-", ".", "1e", "1,5", "1 2", "1.2.3", "1_0", "0x10", '";5"', "1NA", "1;2"]
)
def test_what_is_no_plain_number_is_passed_on(cell):
    parsed, is_plain = parse(["1", cell, "NA", "", "-.5e1"])
    assert is_plain.tolist() == [True, False, True, True, True]
    np.testing.assert_equal(parsed[is_plain, 0], [1, np.nan, np.nan, -5])


def test_a_dotless_i_makes_no_infinity():
    assert number("\u0131nf") is None


@pytest.mark.parametrize("separator", ",;\t ")
def test_a_plain_line_has_the_numbers_that_csv_finds(separator):
    random, plain = np.random.default_rng(0), 0
    pieces = ["1.5", "-2", "3e2", '"4"', "a", '"', f'"a{separator}b"', f'"{separator}5"', '"a""', 'b"']
    for _ in range(400):
        lines = random.choice(pieces, (2, 4), p=[0.19] * 4 + [0.04] * 6)
        text = "".join(separator.join(line[: random.choice([3, 3, 3, 4])]) + "\r\n" for line in lines)
        if parsed := parse_rows(text.encode(), separator, ".", np.array([False, True, True])):
            rows = csv.reader(io.StringIO(text), delimiter=separator)
            for cells, numbers, is_plain in zip(rows, *parsed, strict=True):
                assert not is_plain or numbers.tolist() == list(map(float, cells[1:]))
                plain += is_plain
    assert plain > 200


def test_a_table_of_many_blocks_keeps_its_rows_in_order(monkeypatch):
    monkeypatch.setattr(delimited, "_BYTES_AT_ONCE", 1000)
    y = np.random.default_rng(0).uniform(size=(90, 30)).round(5)
    lines = [",".join(map(str, [f"s{at}", *row])) for at, row in enumerate(y)]
    lines[40:40], lines[70:70] = ["", "# a comment"], ['5" dish,' + "#N/A," * 29]
    (read,) = read_bytes(
        "\n".join([",".join(["id", *map(str, range(900, 960, 2))]), *lines, ""]).encode(), "f"
    )
    np.testing.assert_equal(read.y, y)
