"""Damaged and oversized files get an error of ours: no crash, no hang, no memory to speak of."""

import io
import re
import struct
import zlib

import numpy as np
import orjson
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st

from specsort_drivers.formats import ReadOptions, read, read_bytes
from specsort_drivers.formats.tables import delimited
from specsort_models.errors import LimitError, ReadError
from tests.formats import examples
from tests.formats.examples import FOUR_SPECTRA, ONE_SPECTRUM, ROWS, SPA, X, Y
from tests.formats.test_cases import CASES
from tests.nirscan.exports import gui_files
from tests.robustness.effort import EFFORT
from tests.robustness.mutation import assert_refused_under_a_cap, mutants, unzipped, zipped

GUI = gui_files("scan")
SEEDS = ONE_SPECTRUM | FOUR_SPECTRA | {"spa": SPA, "dat": GUI["scan.dat"], "nirscan csv": GUI["scan.csv"]}
SEEDS |= {"sp": examples.perkin_elmer(), "mat": examples.mat(x=X, y=Y), "xls": examples.xls(ROWS)}
SEEDS |= {path.name: path.read_bytes() for path in sorted(CASES.glob("[a-z]*.*"))}
CELLS = [
    "",
    *[
        "1",
        "2",
        "400",
        "402",
        "404",
        "1,5",
        "1.234",
        "-0.5",
        "nan",
        "inf",
        "x",
        "nm",
        "label",
        "Mean",
        '"',
        "1e999",
        "X400",
        "0",
        "٣",
    ],
]


def reads_or_refuses(data, **options):
    try:
        parts = read_bytes(data, "f", ReadOptions(**options))
    except (ReadError, LimitError) as error:
        return str(error)
    for spectra in parts:
        assert spectra.y.shape == (len(spectra.samples), len(spectra.x))
        assert len(orjson.loads(orjson.dumps(spectra.metadata))) == len(spectra) > 0
    return [(spectra.x, spectra.y, spectra.metadata) for spectra in parts]


@pytest.mark.parametrize("name", SEEDS)
def test_a_mutated_file_is_read_or_refused(name):
    for data in mutants(SEEDS[name], 60):
        reads_or_refuses(data[:-4] + struct.pack("<I", zlib.crc32(data[:-4])) if name == "a2r" else data)


@pytest.mark.parametrize(
    "name", ["no_axis.csv", "labels_only.csv", "three_blocks.csv", "mat_version4.mat", "pair"]
)
@pytest.mark.parametrize("layout", [None, "rows", "columns"])
def test_a_mutated_file_is_read_or_refused_on_a_given_axis(name, layout):
    for data in mutants(SEEDS[name], 20):
        reads_or_refuses(data, axis="850:888", layout=layout)


@pytest.mark.parametrize("name", ["rows", "columns", "pair"])
@pytest.mark.parametrize("separator", [b",", b" ", b'";"'])
def test_a_mutated_table_reads_alike_in_blocks_and_cell_by_cell(name, separator, monkeypatch):
    text = SEEDS[name].replace(b",", separator)
    text = re.sub(rb"[^\r\n]+", rb'"\g<0>"', text) if b'"' in separator else text
    for data in mutants(text, 20):
        outcomes = [reads_or_refuses(data)]
        with monkeypatch.context() as patch:
            patch.setattr(delimited.Table, "parse_block", lambda *_: None)
            outcomes.append(reads_or_refuses(data))
        np.testing.assert_equal(*outcomes, err_msg=repr(data))


@settings(max_examples=100 * EFFORT)
@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=6), max_size=8), st.sampled_from(",;\t "))
def test_any_small_table_is_read_or_refused(rows, separator):
    reads_or_refuses(data := "\n".join(map(separator.join, rows)).encode())
    reads_or_refuses(data, axis="850:888")


@pytest.mark.parametrize("rows", [ROWS, list(zip(*ROWS, strict=True))], ids=["rows", "columns"])
def test_a_table_with_other_cells_is_read_or_refused(rows):
    random = np.random.default_rng(0)
    for _ in range(100 * EFFORT):
        cells = np.array(rows, object)
        for _ in range(random.integers(1, 4)):
            place = [random.choice([0, 1, -1, random.integers(size), slice(None)]) for size in cells.shape]
            cells[tuple(place)] = CELLS[random.integers(len(CELLS))]
        reads_or_refuses(examples.text(cells))


def test_a_mutated_matlab_file_or_workbook_is_read_or_refused():
    scipy.io.savemat(plain := io.BytesIO(), {"x": X, "y": Y, "label": list("aabb")})
    members = unzipped(examples.xlsx(data=ROWS))
    sheet = "xl/worksheets/sheet1.xml"
    for data in (
        *mutants(plain.getvalue(), 20),
        *mutants(zipped(members), 20),
        *(zipped(members | {sheet: xml}) for xml in mutants(members[sheet], 20)),
    ):
        reads_or_refuses(data)


def test_any_arrays_in_a_matlab_file_are_read_or_refused():
    arrays = [
        X,
        Y,
        Y.T,
        Y[0],
        X[::-1].astype("u2"),
        X + np.inf,
        np.outer(X, X),
        np.empty((0, 20)),
        np.empty((20, 0)),
    ]
    arrays += [
        np.ones((2, 20, 3)),
        "text",
        list("aabb"),
        Y * 1j,
        7,
        np.array([[X], [Y]][:1] * 2, object),
        {"data": Y},
    ]
    random = np.random.default_rng(0)
    for _ in range(40 * EFFORT):
        names = random.choice(["x", "nm", "data", "axisscale", "label", "y"], 3, replace=False)
        variables = {str(name): arrays[random.integers(len(arrays))] for name in names}
        reads_or_refuses(
            examples.mat(**{"wl": X} | (variables if random.random() < 0.6 else {"set": variables}))
        )


def patched(data, offset, layout, *values):
    data = bytearray(data)
    struct.pack_into(layout, data, offset, *values)
    return bytes(data)


def with_sheet(change):
    members = unzipped(examples.xlsx(data=ROWS))
    return zipped({name: change(xml) if "sheet1" in name else xml for name, xml in members.items()})


def claiming_gigabytes(archive):
    return patched(archive, archive.rindex(b"PK\x01\x02") + 24, "<I", 4_000_000_000)


def understating(archive):
    entry = archive.rindex(b"xl/worksheets/sheet1.xml") - 46
    return patched(archive, entry + 24, "<I", 1000)


def matlab_bomb():
    packed = zlib.compress(struct.pack("<II", 14, 4_000_000_000) + bytes(1000))
    return examples.mat()[:128] + struct.pack("<II", 15, len(packed)) + packed


FAR_CELL = b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'
OVERSIZED = {
    "asp": lambda: b"4000000000\n4000\n650\n1\n2\n4\n0.5\n",
    "spc points": lambda: patched(SEEDS["spc"], 4, "<I", 4_000_000_000),
    "spc subfiles": lambda: patched(examples.spc(), 24, "<I", 4_000_000_000),
    "spc subfile points": lambda: patched(examples.spc(own_x=True), 528, "<I", 4_000_000_000),
    "old spc": lambda: patched(SEEDS["old spc"], 4, "<f", 4e9),
    "spa": lambda: patched(SPA, 564, "<I", 4_000_000_000),
    "jcamp count": lambda: examples.jcamp(points=4_000_000_000),
    "jcamp repeats": lambda: examples.jcamp(values="1000 AS999999\n" * 5000),
    "zip": lambda: claiming_gigabytes(examples.xlsx(data=ROWS)),
    "understated zip": lambda: understating(with_sheet(lambda xml: xml + b" " * 10_000_000)),
    "far cell": lambda: with_sheet(lambda xml: xml.replace(b"</sheetData>", FAR_CELL)),
    "matlab": matlab_bomb,
    "lines": lambda: b"1,2\n" * 3_000_000,
    "cells": lambda: b"1," * 3_000_000 + b"\n1,2\n",
    "empty headings": lambda: examples.text([[*X, *"h" * 9000], *[Y[0]] * 9000]),
    "empty titles": lambda: b"k,a\n" * 190 + examples.text([x, *[0.5] * 30_000] for x in X),
    "ragged": lambda: examples.text([range(400, 20_400)] + [[0.5] * 20_000] * 9) + b"1\n" * 100_000,
}


def test_huge_claims_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    assert_refused_under_a_cap("specsort_drivers.formats:read", tmp_path, OVERSIZED)


def test_a_file_past_the_size_limit_is_not_loaded(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(2 << 30)
    with pytest.raises(LimitError, match=r"big\.csv: .* limit"):
        read(tmp_path / "big.csv")


def test_a_damaged_workbook_or_matlab_file_is_refused():
    mat = examples.mat(x=X, y=Y)
    for data in (
        with_sheet(lambda xml: xml[:900]),
        examples.xls(ROWS)[:3000],
        mat[:-9],
        mat[:-9] + bytes(9),
    ):
        with pytest.raises(ReadError, match=r"damaged|cut.off"):
            read_bytes(data, "f")
