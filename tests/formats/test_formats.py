"""Each format on made-up files, which need no real data."""

import numpy as np
import pytest

from specsort_drivers.formats import ReadOptions, read, read_bytes
from specsort_models.errors import DataError, IncompleteFileError, ReadError
from tests.formats import examples
from tests.formats.examples import FOUR_SPECTRA, LABELS, ONE_SPECTRUM, ROWS, X, Y


@pytest.mark.parametrize("name", ONE_SPECTRUM | FOUR_SPECTRA)
def test_a_format_is_recognised_by_content(name):
    (spectra,) = read_bytes((ONE_SPECTRUM | FOUR_SPECTRA)[name], "wrong.xlsx")
    assert np.array_equal(spectra.x, X)
    assert np.array_equal(spectra.y, Y[:1] if name in ONE_SPECTRUM else Y)


@pytest.mark.parametrize("name", ["asp", "jcamp"])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "cp1252"])
def test_text_formats_survive_another_encoding(name, encoding):
    assert np.array_equal(read_bytes(ONE_SPECTRUM[name].decode().encode(encoding), "f")[0].y, Y[:1])


@pytest.mark.parametrize(
    "name", ["a2r", "asp", "spc", "old spc", "jcamp", "spc of integers", "spc with own axes"]
)
def test_a_format_with_a_length_is_incomplete_wherever_it_is_cut(name):
    data = (ONE_SPECTRUM | FOUR_SPECTRA)[name]
    for cut in range(12, len(data.rstrip(b"\r\n")), 3):
        with pytest.raises(IncompleteFileError):
            read_bytes(data[:cut], name)


def test_an_asp_file_may_lack_its_final_line_end_if_the_last_value_has_all_its_digits():
    lines = b"3\n1008\n1000\n1\n2\n4\n0.123456789012345\n0.5\n1.23456789012345"
    assert read_bytes(lines, "f")[0].y[0, 0] == 1.23456789012345
    with pytest.raises(IncompleteFileError):
        read_bytes(lines[:-1], "f")


def test_jcamp_values_must_number_what_the_header_says():
    for points in (19, 21):
        with pytest.raises(ReadError, match=f"the {points} values"):
            read_bytes(examples.jcamp(points=points), "f")


def test_a_jcamp_file_needs_the_ends_of_its_axis():
    with pytest.raises(ReadError, match="where the axis starts"):
        read_bytes(examples.jcamp().replace(b"##LASTX", b"##OTHER"), "f")


def test_the_option_settles_the_scale_of_transmittance():
    data = examples.jcamp(y=np.full(20, 1.5)).replace(b"ABSORBANCE", b"TRANSMITTANCE")
    assert read_bytes(data, "f")[0].y_unit == "transmittance"
    assert read_bytes(data, "f", ReadOptions(y_unit="%T"))[0].y_unit == "percent transmittance"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"A2R2\xff\n\r\n", "Apple II"),
        (b"Spectral Exte File\r\n", "OMNIC series"),
        (b"MATLAB 7.3 MAT-file", "-v7"),
        (b"\0L\0\0" + bytes(600), "big-endian"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "Resolutions Pro"),
        (b"PK\x03\x04" + bytes(600), "cut off"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "no known"),
    ],
)
def test_a_neighbouring_format_is_refused_by_name(data, cause):
    with pytest.raises(ReadError, match=cause):
        read_bytes(data, "f")


@pytest.mark.parametrize("options", [{"layout": "wide"}, {"x_unit": "feet"}, {"encoding": "zlib"}])
def test_a_bad_option_is_named(options):
    with pytest.raises(DataError, match=next(iter(options.values()))):
        read_bytes(FOUR_SPECTRA["rows"], "f", ReadOptions(**options))


NOTES = [["sample", "fat", "salt"], *([number, 3.5, 0.25] for number in range(101, 140))]
TITLED = [["Meat, 2024"], [], *([None, *row] for row in zip(*ROWS, strict=True))]


@pytest.mark.parametrize(
    "data",
    [
        examples.xls(ROWS),
        examples.xlsx(cover=[["Trial"]], notes=NOTES, data=ROWS),
        examples.xlsx(data=TITLED),
    ],
    ids=["xls", "notes first", "titled columns"],
)
def test_a_workbook_reads_like_its_text(data):
    (spectra,) = read_bytes(data, "f")
    assert np.array_equal(spectra.y, Y)
    assert (spectra.labels.tolist(), spectra.samples.tolist()) == (LABELS, list("1234"))


def test_a_workbook_with_several_sheets_of_spectra_asks_which(tmp_path):
    path = tmp_path / "book.xlsx"
    path.write_bytes(examples.xlsx(raw=ROWS, smoothed=ROWS[:3]))
    with pytest.raises(ReadError, match=r"'raw', 'smoothed'\. Choose one with “sheet"):
        read(path)
    assert len(read(path, sheet="Smoothed")) == 2
    with pytest.raises(ReadError, match="no sheet 'x'"):
        read(path, sheet="x")


def test_matlab_matrices_find_their_axis_and_classes():
    meat = {"data": Y.T, "kind": np.array(LABELS, dtype=object), "mean": Y.mean(axis=0)}
    (spectra,) = read_bytes(examples.mat(meat=meat, wavenumbers=X), "f")
    assert np.array_equal(spectra.y, Y)
    assert (spectra.x_unit, spectra.labels.tolist()) == ("cm-1", LABELS)


def test_a_matlab_matrix_needs_an_axis():
    with pytest.raises(ReadError, match="vector of wavenumbers"):
        read_bytes(examples.mat(X=Y), "f")
