"""Damaged and oversized files get an error of ours: no crash, no hang, no memory to speak of."""

import io
import struct
import subprocess
import sys
import zipfile
import zlib
from contextlib import suppress

import numpy as np
import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from specsort_drivers.formats import read, read_bytes
from specsort_models.errors import LimitError, ReadError
from tests.formats import examples
from tests.formats.examples import FOUR_SPECTRA, ONE_SPECTRUM, ROWS, SPA, X, Y

SEEDS = ONE_SPECTRUM | FOUR_SPECTRA | {"spa": SPA}
SPLINTERS = [
    b"\xff\xff\xff\x7f",
    b"\0\0\0\0",
    b"\xff" * 8,
    b"\n",
    b",",
    b'"',
    b"-",
    b"1e999",
    b"nan",
    b" ",
    b"9" * 30,
]
CELLS = [
    "",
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
]


def mutated(data, random):
    data = bytearray(data)
    for _ in range(random.integers(1, 5)):
        at = random.integers(min(len(data), random.choice([40, 700, len(data)])) + 1)
        new = SPLINTERS[random.integers(len(SPLINTERS))] if random.random() < 0.6 else random.bytes(1)
        data[at : at + random.choice([0, len(new), len(new), 30])] = new
    return bytes(data)


def reads_or_refuses(data):
    with suppress(ReadError, LimitError):
        for spectra in read_bytes(data, "f"):
            assert spectra.y.shape == (len(spectra.samples), len(spectra.x))
            assert len(orjson.loads(orjson.dumps(spectra.metadata))) == len(spectra) > 0


@pytest.mark.parametrize("name", SEEDS)
def test_a_mutated_file_is_read_or_refused(name):
    random = np.random.default_rng(0)
    for _ in range(80):
        data = mutated(SEEDS[name], random)
        if name == "a2r":  # past the checksum
            data = data[:-4] + struct.pack("<I", zlib.crc32(data[:-4]))
        reads_or_refuses(data)


@settings(max_examples=200)
@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=6), max_size=8), st.sampled_from(",;\t "))
def test_any_small_table_is_read_or_refused(rows, separator):
    reads_or_refuses("\n".join(map(separator.join, rows)).encode())


def patched(data, offset, layout, *values):
    data = bytearray(data)
    struct.pack_into(layout, data, offset, *values)
    return bytes(data)


def with_sheet(change):
    source = zipfile.ZipFile(io.BytesIO(examples.xlsx(data=ROWS)))
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in source.namelist():
            archive.writestr(name, change(source.read(name)) if "sheet1" in name else source.read(name))
    return file.getvalue()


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
    "ragged": lambda: examples.text([range(400, 20_400)] + [[0.5] * 20_000] * 9) + b"1\n" * 100_000,
}
UNDER_A_CAP = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
from specsort_drivers.formats import read
from specsort_models.errors import LimitError, ReadError
for path in sys.argv[1:]:
    try:
        read(path)
    except (LimitError, ReadError) as error:
        print(error, flush=True)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_huge_claims_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    for name, make in OVERSIZED.items():
        (tmp_path / name).write_bytes(make())
    run = subprocess.run(
        [sys.executable, "-c", UNDER_A_CAP, *OVERSIZED], cwd=tmp_path, capture_output=True, text=True
    )
    assert [line.partition(":")[0] for line in run.stdout.splitlines()] == list(OVERSIZED), run.stderr


def test_a_file_past_the_size_limit_is_not_loaded(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(2 << 30)
    with pytest.raises(LimitError, match=r"big\.csv: .* limit"):
        read(tmp_path / "big.csv")


def test_a_damaged_workbook_or_matlab_file_is_refused():
    matlab = examples.mat(x=X, y=Y)
    for data in (
        with_sheet(lambda xml: xml[:900]),
        examples.xls(ROWS)[:3000],
        matlab[:-9],
        matlab[:-9] + bytes(9),
    ):
        with pytest.raises(ReadError, match=r"damaged|cut.off"):
            read_bytes(data, "f")
