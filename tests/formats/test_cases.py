"""Small files that each imitate a real export. The numbers in them are invented."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from specsort_drivers.formats import read, read_all, read_labelled
from specsort_models.errors import DataError, ReadError
from tests.formats.test_inspect import inspect

CASES = Path(__file__).with_name("cases")
JCAMP = (1, 8), 1000.5, 1014.5
SIX = (6, 20), 850, 888
# The shape, the ends of the axis, the first value, and what else is known.
READ = {
    "jcamp_comma_header.jdx": (*JCAMP, 0.3, {"x_unit": "cm-1"}),
    "jcamp_comma_exponent.jdx": (*JCAMP, 0.75, {}),
    "jcamp_comma_points.jdx": (*JCAMP, 0.3, {}),
    "jcamp_unit_a.jdx": (*JCAMP, 0.3, {"y_unit": "absorbance"}),
    "jcamp_dark_reference.jdx": ((1, 8), 400, 470, 9000, {}),
    "repeated_x.jdx": ((1, 7), 1000, 1012, 0.3, {}),
    **{
        name: ((24, 20), 740, 759, 0.3, {"labels": {"cow", "goat"}, "samples": {f"s{n}" for n in range(8)}})
        for name in ("three_blocks.csv", "three_blocks_with_types.csv")
    },
    "mat_sorted_property.mat": ((30, 20), 850, 888, 0.3, {}),
    "mat_text_axis.mat": (*SIX, 0.3, {}),
    "mat_text_axis_with_class.mat": (*SIX, 0.3, {"labels": {"1", "2"}}),
    "mat_version4.mat": (*SIX, 0.3, {"x_unit": "nm"}),
    "mat_other_banner.mat": (*SIX, 0.3, {"x_unit": "nm"}),
    "second_axis_row_rounded.csv": ((4, 40), 7805.43, 14727.54, 0.474, {"samples": set("abcd")}),
    "reference_target_reflect.sed": ((1, 20), 350, 369, 23, {"y_unit": "percent reflectance"}),
    "banner_as_names.sig": ((1, 20), 350, 378.5, 8, {"samples": {"banner_as_names"}}),
    "header_in_comment.txt": ((3, 20), 850, 888, 0.3, {"samples": set("abc")}),
    "split_as_class.csv": (*SIX, 0.3, {"labels": None}),
    "flag_as_class.csv": (*SIX, 0.3, {"labels": None}),
    "paired_columns_names.csv": ((2, 20), 900, 1090, 0.3, {"samples": {"olive", "sunflower"}}),
    "ids_restart_in_each_class.csv": (
        (8, 20),
        850,
        888,
        0.3,
        {"samples": {"pork/1", "pork/2", "beef/1", "beef/2"}},
    ),
    "innospectra_folder": ((1, 24), 900, 1700, 0.30103, {"x_unit": "nm", "y_unit": "absorbance"}),
    "spc_log_size_too_large.spc": ((1, 20), 650, 4000, 0.5, {"y_unit": "absorbance"}),
    "spc_old_16bit.spc": ((3, 21), 200, 400, 0.25, {"x_unit": "nm"}),
    "scan_with_constant_columns.csv": ((1, 20), 900, 974.1, 300, {}),
    "nirscan_infinity.csv": ((1, 24), 900, 1700, 0.30103, {}),
    "unit_in_corner.xlsx": (*SIX, 0.3, {"y_unit": "absorbance"}),
}


@pytest.mark.parametrize("name", READ)
def test_a_case_gives_its_right_result(name):
    shape, low, high, first, facts = READ[name]
    spectra = read(CASES / name)
    assert spectra.y.shape == shape
    assert [spectra.x[0], spectra.x[-1], spectra.y[0, 0]] == pytest.approx([low, high, first], rel=1e-6)
    for fact, expected in facts.items():
        found = getattr(spectra, fact)
        assert (set(found) if isinstance(found, np.ndarray) else found) == expected


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("unnamed_formats/a.sp", "PerkinElmer.*export it as CSV"),
        ("unnamed_formats/a.asd", "ASD.*export it as ASCII"),
        ("labels_only.csv", "No spectra"),
        ("no_axis.csv", "“axis"),
    ],
)
def test_a_case_is_refused_with_its_cause(name, cause):
    with pytest.raises(ReadError, match=cause):
        read(CASES / name)


def test_the_values_that_the_first_does_not_show():
    assert read(CASES / "repeated_x.jdx").y[0, 2] == pytest.approx((0.314 + 0.321) / 2)
    assert np.flatnonzero(np.isnan(read(CASES / "nirscan_infinity.csv").y)).tolist() == [1]
    assert "measured_at" not in read(CASES / "omnic_library_time.spa").metadata[0]
    assert read(CASES / "spc_old_16bit.spc").y[2, -1] == 0x47D2 / 2**16


def test_a_table_without_an_axis_takes_it_from_the_option():
    spectra = read(CASES / "no_axis.csv", axis="850:888")
    table = np.loadtxt(CASES / "no_axis.csv", delimiter=",")
    assert np.array_equal(spectra.x, np.arange(850, 889, 2))
    assert np.array_equal(spectra.y, table[:, :-1])
    assert spectra.labels.tolist() == list("000111")


def test_another_block_can_be_chosen():
    assert read(CASES / "three_blocks.csv", variable="sample_raw").y[0, :2].tolist() == [2700, 2987]
    with pytest.raises(ReadError, match="'spectrum', 'wr raw', 'sample raw'"):
        read(CASES / "three_blocks.csv", variable="dark")


def test_a_folder_named_for_the_format_or_the_split_is_no_class_or_sample(tmp_path):
    shutil.copytree(CASES / "format_subfolder", tmp_path / "Train")
    for root in (CASES / "format_subfolder", tmp_path):
        spectra = read_labelled(root)
        assert (spectra.labels.tolist(), len(set(spectra.samples))) == (["cotton"] * 3 + ["wool"] * 3, 6)


def test_a_vendor_s_file_fails_its_folder_unless_its_export_is_there(tmp_path):
    shutil.copy(CASES / "unnamed_formats/a.asd", tmp_path)
    shutil.copy(CASES / "banner_as_names.sig", tmp_path / "b.txt")
    with pytest.raises(ReadError, match=r"a\.asd: .*ASD"):
        read(tmp_path)
    shutil.copy(CASES / "banner_as_names.sig", tmp_path / "a.asd.txt")
    assert len(read(tmp_path)) == 2


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("envi_wavenumbers/map.hdr", ["--x-unit", "cm-1"], "not apply"),
        ("envi_library/lib.hdr", [], "library"),
    ],
)
def test_what_cannot_be_read_as_a_cube_is_named(capfd, name, options, cause):
    code, _, err = inspect(capfd, CASES / name, *options)
    assert code == 1
    assert cause in " ".join(err.split()).rpartition(".hdr")[2]


SCAN = (CASES / "innospectra_folder/leaf_20240102_101112.csv").read_bytes()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("leaf_20240102_101113_Error_Detected.csv", SCAN),
        ("leaf_20240102_101113_Error_Detected_a.csv", SCAN),
        ("renamed.csv", b"Detector Board Version:,B,,Error status:,0x00000010,Error Code:,0x0\n" + SCAN),
    ],
    ids=["name", "view", "header"],
)
def test_a_scan_with_an_instrument_error_is_refused_and_left_out_of_its_folder(tmp_path, caplog, name, data):
    (tmp_path / name).write_bytes(data)
    (tmp_path / "good.csv").write_bytes(b"Error status:,0x00000000\n" + SCAN)
    with pytest.raises(DataError, match="reported an error during this scan"):
        read_all(tmp_path / name)
    assert read(tmp_path).samples.tolist() == ["good"]
    assert name in caplog.text


def test_a_scan_that_lost_a_wavelength_is_no_shorter_scan(tmp_path):
    (tmp_path / "a.csv").write_bytes(SCAN.replace(b"900.000000", b""))
    with pytest.raises(ReadError, match="x holds a value that is not"):
        read(tmp_path / "a.csv")


def test_means_and_collections_of_scans_count_only_where_the_scans_are_gone(tmp_path):
    scans = ["leaf_20240102_101112", "leaf_20240102_101115"]
    for stem in (*scans, "leaf_average_20240102_101112", "leaf_20240102_101112_average"):
        (tmp_path / f"{stem}.csv").write_bytes(SCAN)
    (tmp_path / "leaf_combined_20240102_101112.csv").write_text(
        "Scan Config Name:,a\nWavelength (nm),900,910\n"
    )
    assert read(tmp_path).samples.tolist() == scans
    for stem in (*scans, "leaf_20240102_101112_average"):
        (tmp_path / f"{stem}.csv").unlink()
    assert len(read(tmp_path)) == 1
