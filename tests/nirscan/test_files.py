import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import specsort
from specsort_drivers.formats import read_bytes
from specsort_drivers.nirscan.scan import BLOB_SIZE
from specsort_models.errors import IncompleteFileError, ReadError
from tests.nirscan.exports import gui_files
from tests.nirscan.real import FOLDER, PAIRS, vendor_columns
from tests.support import needs_data

FILES = gui_files("Column 1_000001_20240101_120000")
DAT, CSV = (FILES[f"Column 1_000001_20240101_120000.{suffix}"] for suffix in ("dat", "csv"))


def read(data):
    [spectra] = read_bytes(data, "scan")
    return spectra


@needs_data
@pytest.mark.parametrize("name", PAIRS)
def test_dat_and_csv_of_one_scan_agree(name):
    dat, csv = (specsort.read(FOLDER / f"{name}.{suffix}") for suffix in ("dat", "csv"))
    assert_allclose(dat.x, csv.x, rtol=0, atol=1e-6)
    assert_allclose(dat.y, csv.y, rtol=0, atol=2e-4)
    assert (dat.x_unit, dat.y_unit, dat.simulated) == (csv.x_unit, csv.y_unit, False)
    shared = dat.metadata[0].keys() & csv.metadata[0].keys() - {"file", "format", "sha256"}
    assert len(shared) >= 8
    assert all(dat.metadata[0][key] == csv.metadata[0][key] for key in shared)


@needs_data
@pytest.mark.parametrize(
    ("name", "serial", "temperature", "repeats", "time"),
    [
        ("ti_hadamard_milk", "5490031", 34.78, 6, "2018-08-24T13:16:30"),
        ("ti_old_layout_glucose", "6100014", 30.13, 6, "2020-12-10T10:55:40"),
        ("innospectra_nir_s_g1_leaf", "C23R004", 39.44, 20, "2025-04-03T11:09:42"),
    ],
)
def test_each_csv_dialect(name, serial, temperature, repeats, time):
    spectra = specsort.read(FOLDER / f"{name}.csv")
    assert_array_equal([spectra.x, spectra.y[0]], vendor_columns(name)[:2])
    assert (spectra.x_unit, spectra.y_unit) == ("nm", "absorbance")
    keys = "serial", "system_temperature_c", "repeats", "measured_at"
    assert [spectra.metadata[0][key] for key in keys] == [serial, temperature, repeats, time]


def test_dat_without_a_reference_holds_counts_and_old_padding_is_accepted():
    assert read(DAT[:BLOB_SIZE]).y_unit == read(DAT[:3732]).y_unit == "intensity"
    assert_array_equal(read(DAT[:3732] + DAT[BLOB_SIZE:][:3732]).y, read(DAT).y)
    with pytest.raises(ReadError, match="7644 bytes"):
        read(DAT * 2)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace(",", ";").replace(".", ",").encode(),
        lambda text: text.replace(",", "\t").encode("utf-16"),
        lambda text: text.upper().replace("\r\n", "\n\n").encode(),
        lambda text: re.sub(r"[^,\r\n]+", r'"\g<0>"', text).encode(),
        lambda text: ("My scan\r\n,,,\r\n" + text.replace("\r\n", ",,,\r\n")).encode("utf-8-sig"),
        lambda text: re.sub(r"(?m)^", ",", text.rstrip()).encode(),
        lambda text: re.sub(r"(?m)^([W\d][^,]+),([^\r]+)", r"\2,,\1", text).encode(),
        lambda text: (text + "Mean,0.4\r\n").encode(),
        lambda text: (text + "\r\n***Lamp Ramp Up ADC***\r\nADC0,ADC1\r\n1,2\r\n").encode(),
    ],
)
def test_csv_saved_another_way_gives_the_same(saved):
    clean, spectra = read(CSV), read(saved(CSV.decode()))
    assert_array_equal([spectra.x, spectra.y[0]], [clean.x, clean.y[0]])
    assert spectra.simulated
    assert spectra.metadata[0]["system_temperature_c"] == 30.5


def test_two_column_exports_state_their_quantity():
    units = {name[-6:]: read(content).y_unit for name, content in FILES.items() if name[-6] == "_"}
    assert units == {"_a.csv": "absorbance", "_i.csv": "intensity", "_r.csv": "reflectance"}


@needs_data
def test_folder_of_a_guis_files_gives_each_scan_once(tmp_path):
    for name in PAIRS[1:]:
        for suffix in (".dat", ".csv"):
            (tmp_path / f"{name}_20180823_170214{suffix}").write_bytes(
                (FOLDER / f"{name}{suffix}").read_bytes()
            )
    for name, content in FILES.items():
        (tmp_path / name).write_bytes(content)
    assert len(specsort.read_all(tmp_path)) == 4


def test_csv_cells_without_a_number():
    first = re.search(rb"(?m)^(9[\d.]+),[\d.]+", CSV)
    for word in (b"inf", b"-nan(ind)", b"1.#INF00"):
        assert np.isnan(read(CSV.replace(first[0], first[1] + b"," + word)).y[0, 0])
    with pytest.raises(ReadError, match=r"Row 8.*'oops'"):
        read(CSV.replace(first[0], first[1] + b",oops"))
    with pytest.raises(ReadError, match="Commas both"):
        read(CSV.replace(b".", b","))
    with pytest.raises(ReadError, match="second scan"):
        read(CSV * 2)


@given(st.integers(4, len(DAT) - 1).filter(lambda size: size not in (3732, BLOB_SIZE)))
def test_cut_dat_is_incomplete(size):
    with pytest.raises(IncompleteFileError):
        read(DAT[:size])


@given(st.integers(CSV.index(b"Serial"), CSV.rindex(b",")))
def test_cut_csv_is_incomplete(size):
    with pytest.raises(IncompleteFileError):
        read(CSV[:size])


@settings(max_examples=300)
@given(
    st.sampled_from([DAT, CSV]),
    st.lists(
        st.tuples(st.sampled_from([0, BLOB_SIZE]), st.integers(4, 400), st.binary(min_size=1, max_size=8))
    ),
)
def test_damaged_file_is_read_or_refused_clearly(content, damage):
    damaged = bytearray(content)
    for blob, offset, junk in damage:
        damaged[blob + offset : blob + offset + len(junk)] = junk
    with suppress(ReadError):
        assert np.isfinite(read(bytes(damaged)).x).all()
