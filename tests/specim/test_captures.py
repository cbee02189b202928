import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from spectral.io import envi

from specsort.imaging import CaptureOptions
from specsort.imaging.radiometry import Radiometry
from specsort_drivers.specim import Cube, Mounting, find_captures, open_capture
from specsort_drivers.specim.header import parse_header
from specsort_models.errors import DataError, IncompleteFileError, LimitError, ReadError
from tests.specim.cubes import counts, header_text, write_cube

HEADER = header_text((6, 5, 7), tint=4.5, binning="{2, 1}", calibration_pack="C:\\Größe\\x=1.scp")


@pytest.mark.parametrize("interleave", ["bil", "bip", "bsq"])
@pytest.mark.parametrize(
    ("dtype", "order"), [("u1", 0), ("i2", 1), ("u2", 0), ("u2", 1), ("f4", 0), ("f8", 1)]
)
def test_cubes_that_spectral_python_wrote(tmp_path, interleave, dtype, order):
    frames = counts().astype(dtype)
    envi.save_image(str(tmp_path / "a.hdr"), frames.swapaxes(1, 2), interleave=interleave, byteorder=order)
    cube = Cube.open(tmp_path / "a.hdr")
    assert np.array_equal(cube.read(2, 5), frames[2:5])
    assert np.array_equal(np.concatenate([block.frames for block in cube.blocks()]), frames)
    assert cube.read().dtype == np.dtype(dtype)


@pytest.mark.parametrize(
    "saved",
    [
        HEADER.replace("\n", "\r\n").encode("cp1252"),
        HEADER.replace("\n", "\r").encode(),
        HEADER.encode("utf-8-sig"),
        HEADER.encode("utf-16"),
        HEADER.replace("\n", "\n\n").strip().upper().encode(),
        HEADER.replace(" = ", "\t=").replace("data type", " Data  Type").encode(),
        HEADER.replace("4.5", "4,5").replace("\n}", ",\n}").encode(),
        HEADER.replace("Wavelength = {", "Wavelength =\n{").encode(),
        HEADER.replace("550.0,", "550.0,\n; a comment, 7\n").encode(),
        (HEADER + "; lines = 9\ndescription = {\nbands = 3}\n").encode(),
    ],
)
def test_headers_however_they_were_saved(saved):
    header = parse_header(saved, "a.hdr")
    assert (header.lines, header.bands, header.columns, header.dtype) == (6, 5, 7, np.uint16)
    assert (header.positive("tint"), header.binning) == (4.5, (2, 1))
    assert header.wavelengths.tolist() == [400, 550, 700, 850, 1000]


def test_wavelengths_in_micrometres():
    text = header_text((1, 2, 1), wavelengths=[0.4, 0.9], wavelength_units="Micrometers")
    assert parse_header(text.encode(), "a").wavelengths.tolist() == [400, 900]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ENVI", "NEVI", "not an ENVI header"),
        ("lines = 6", "lines = -6", "lines must be a whole number"),
        ("bands = 5\n", "", "does not state 'bands'"),
        ("data type = 12", "data type = 6", "data type 6"),
        ("bil", "bli", "interleave must be"),
        ("samples = 7", "samples = 99999999999", "the limit is"),
        ("550.0,", "", "5 bands but lists 4 wavelengths"),
        ("550.0", "nan", "not a number"),
        ("}", "", "cut off"),
    ],
)
def test_a_bad_header_names_its_fault(old, new, message):
    with pytest.raises(DataError, match=message):
        parse_header(HEADER.replace(old, new).encode(), "a.hdr").wavelengths  # noqa: B018


def test_a_huge_header_is_refused():
    with pytest.raises(LimitError):
        parse_header(b"ENVI\n" + b" " * 2**20, "a.hdr")


@settings(max_examples=120)
@given(
    st.lists(
        st.tuples(
            st.integers(0, len(HEADER)),
            st.integers(0, 6),
            st.binary(max_size=3)
            | st.sampled_from([b"{", b"}", b"=", b"\n", b"0", b"9" * 14, b"1e999", b"-"]),
        ),
        min_size=1,
        max_size=3,
    )
)
def test_a_damaged_header_reads_or_is_refused(tmp_path_factory, edits):
    data = write_cube(tmp_path_factory.getbasetemp() / "fuzzed" / "a.raw", counts())
    text = bytearray(HEADER.encode())
    for start, length, insert in edits:
        text[start : start + length] = insert
    data.with_suffix(".hdr").write_bytes(text)
    with contextlib.suppress(DataError):
        cube = open_capture(data).cube
        assert 0 < cube.read().nbytes <= data.stat().st_size


def test_a_short_or_long_file(tmp_path):
    data = write_cube(tmp_path / "a.raw", counts())
    whole = data.read_bytes()
    data.write_bytes(whole[:-1])
    with pytest.raises(IncompleteFileError, match=r"a.raw is too short: it has 419 bytes.* which is 420"):
        open_capture(tmp_path)
    data.write_bytes(whole * 2)
    with pytest.raises(ReadError, match="too long"):
        open_capture(tmp_path)


def test_missing_halves(tmp_path):
    data = write_cube(tmp_path / "a.raw", counts())
    data.rename(tmp_path / "b.raw")
    with pytest.raises(ReadError, match=r"a.hdr is a header without its data"):
        open_capture(tmp_path / "a.hdr")
    with pytest.raises(ReadError, match=r"b.raw has no header"):
        open_capture(tmp_path / "b.raw")
    with pytest.raises(ReadError, match="holds 2 captures"):
        open_capture(tmp_path)


@pytest.mark.parametrize(
    ("frames", "fields", "message"),
    [
        (counts(samples=8), {}, "white reference has 5 bands x 8 columns, but the frames have 5 x 7"),
        (counts(), {"binning": "{1, 2}"}, "white reference has binning"),
        (counts(), {"wavelengths": np.linspace(900, 1700, 5)}, "other wavelengths"),
    ],
)
def test_references_that_do_not_fit(tmp_path, frames, fields, message):
    write_cube(tmp_path / "a.raw", counts(), binning="{2, 1}")
    write_cube(tmp_path / "WHITEREF_a.raw", frames, **fields)
    with pytest.raises(ReadError, match=message):
        open_capture(tmp_path)


def flat(level, dtype="<u2"):
    return np.full((1, 5, 7), level, dtype)


def test_an_iq_folder_with_a_stored_white_at_another_exposure(tmp_path):
    write_cube(tmp_path / "capture/7.raw", flat(1300), tint=20)
    write_cube(tmp_path / "capture/DARKREF_7.raw", flat(300), tint=20)
    write_cube(tmp_path / "capture/WHITEREF_7.raw", flat(2250, "<f4"), tint=10)
    write_cube(tmp_path / "capture/WHITEDARKREF_7.raw", flat(250), tint=10)
    result = write_cube(tmp_path / "results/REFLECTANCE_7.dat", flat(0.25, "<f4"))
    for path, panel, expected in ((tmp_path, 0.9, 0.225), (result, 1, 0.25)):
        capture = open_capture(path)
        signal = Radiometry.of(capture.cube, capture.references, CaptureOptions(panel=panel))
        assert (signal.unit, capture.warnings) == ("reflectance", ())
        assert signal.flat_field.apply(capture.cube.read())[0] == pytest.approx(expected)


def test_each_capture_takes_its_own_references_or_nameless_ones(tmp_path):
    for name, level in {
        "a": 1,
        "b.1": 2,
        "DARKREF": 3,
        "darkref_B.1": 4,
        "WHITEREF_b.1": 5,
        "T1_a": 6,
    }.items():
        write_cube(tmp_path / f"{name}.raw", flat(level))
    a, b = map(open_capture, find_captures(tmp_path))
    assert (a.references.dark.frames.max(), a.references.white) == (3, None)
    assert (b.references.dark.frames.max(), b.references.white.frames.max()) == (4, 5)


def test_a_renamed_capture_keeps_its_references(tmp_path):
    write_cube(tmp_path / "apple.RAW", flat(1), header_offset=16)
    write_cube(tmp_path / "DARKREF_emptyname_0001.raw", flat(3))
    capture = open_capture(tmp_path)
    assert (capture.cube.read().min(), capture.references.dark.frames.max()) == (1, 3)


def test_what_the_recording_software_admits(tmp_path):
    write_cube(tmp_path / "capture/a.raw", counts(), errors="{recover}", calibration_pack="", tint=2)
    write_cube(tmp_path / "capture/DARKREF_a.raw", counts(), tint=4)
    (tmp_path / "capture/a.log").write_text(
        "Dropped Frame Log\n  2 dropped frame incidents, 31 dropped frames\n"
    )
    capture = open_capture(tmp_path)
    assert capture.dropped == 31
    for cause, warning in zip(
        ("31 frames", "recover", "calibration pack", "2 ms"), capture.warnings, strict=True
    ):
        assert cause in warning


def test_a_rig_whose_camera_is_mounted_sideways(tmp_path):
    frames = counts()
    write_cube(tmp_path / "a.raw", frames[:, ::-1, ::-1].swapaxes(1, 2), wavelengths=None)
    cube = Cube.open(tmp_path / "a.raw", Mounting(True, True, True, 16383, (1, 2, 3, 4, 5)))
    assert np.array_equal(cube.read(), frames)
    assert (cube.info.bands, cube.info.columns, cube.info.full_scale) == (5, 7, 16383)


def test_sixteen_bit_counts_are_not_taken_for_saturated(tmp_path):
    capture = open_capture(write_cube(tmp_path / "a.raw", counts() * 16))
    assert Radiometry.of(capture.cube, capture.references, CaptureOptions()).full_scale == 65535
