"""InnoSpectra's own `.dat`, against the CSV that its GUI saved of the same scan."""

import struct
from contextlib import suppress

import numpy as np
import pytest
from numpy.testing import assert_allclose

import specsort
from specsort_drivers.formats import read_bytes
from specsort_models.errors import IncompleteFileError, ReadError
from tests.nirscan.real import FOLDER, dat, vendor_columns
from tests.robustness.mutation import mutants
from tests.support import needs_data

pytestmark = needs_data
PAIR, REFERENCE = "innospectra_pair", 10_592


def changed(offset, layout, value):
    content = bytearray(dat(PAIR))
    struct.pack_into(layout, content, offset, value)
    return bytes(content)


def test_dat_gives_the_guis_own_numbers():
    spectra, csv = (specsort.read(FOLDER / f"{PAIR}.{suffix}") for suffix in ("dat", "csv"))
    wavelengths, absorbance, *_ = vendor_columns(PAIR)
    assert_allclose(spectra.x, wavelengths, rtol=0, atol=1e-11)
    assert_allclose(spectra.y[0], absorbance, rtol=0, atol=1e-14)
    assert (spectra.x_unit, spectra.y_unit, spectra.simulated) == ("nm", "absorbance", False)
    for key in ("serial", "model", "configuration", "repeats", "gain", "system_temperature_c"):
        assert spectra.metadata[0][key] == csv.metadata[0][key]


def test_folder_gives_the_pair_once(tmp_path):
    for suffix in ("dat", "csv"):
        (tmp_path / f"leaf_20231110_141715.{suffix}").write_bytes((FOLDER / f"{PAIR}.{suffix}").read_bytes())
    assert len(specsort.read(tmp_path)) == 1


def test_point_without_light_has_no_absorbance():
    [spectra] = read_bytes(changed(7128, "<i", -3), "scan")
    assert np.isnan(spectra.y[0]).nonzero()[0].tolist() == [0]


@pytest.mark.parametrize("size", [200, REFERENCE, 2 * REFERENCE, 2 * REFERENCE + 99])
def test_cut_file_is_incomplete(size):
    with pytest.raises(IncompleteFileError):
        read_bytes(dat(PAIR)[:size], "scan")


@pytest.mark.parametrize(
    ("offset", "layout", "value", "message"),
    [
        (10_584, "<i", 2**30, "damaged"),
        (10_584, "<i", 227, "damaged"),
        (216, "<d", np.nan, "damaged"),
        (REFERENCE + 216, "<d", 899.0, "other wavelengths"),
    ],
)
def test_records_that_do_not_add_up_are_refused(offset, layout, value, message):
    with pytest.raises(ReadError, match=message):
        read_bytes(changed(offset, layout, value), "scan")


def test_two_files_joined_are_refused():
    with pytest.raises(ReadError, match="has 42,568"):
        read_bytes(dat(PAIR) * 2, "scan")


def test_mutated_file_is_read_or_refused():
    whole = dat(PAIR)
    for content in (*mutants(whole, 150), *(head + whole[len(head) :] for head in mutants(whole[:240], 300))):
        with suppress(ReadError):
            assert np.isfinite(read_bytes(content, "scan")[0].x).all()
