"""Cubes as programs other than Specim's save them give the same class map, or a message."""

import json

import numpy as np
import pytest

from specsort.imaging import map_capture
from specsort_drivers.specim import open_capture
from specsort_drivers.specim.header import parse_header
from specsort_models.errors import DataError
from tests.specim.cubes import belt_model, counts, header_text, small_belt, write_cube
from tests.support import run_cli

BELT = small_belt()
NM, FRAMES, REFERENCES = BELT.wavelengths, BELT.frames(0, 24), BELT.references()
PARTS = {"": FRAMES, "DARKREF_": REFERENCES.dark.frames, "WHITEREF_": REFERENCES.white.frames}


def saved(folder, change=lambda frames: frames, data="{}.raw", header="{}.hdr", **fields):
    for prefix, frames in PARTS.items():
        draft = write_cube(folder / "draft.raw", change(frames), **{"wavelengths": NM} | fields)
        draft.with_suffix(".hdr").rename(folder / header.format(f"{prefix}a"))
        draft.rename(folder / data.format(f"{prefix}a"))
    return folder


def mapped(capture, out):
    summary = map_capture(belt_model(), capture, out)
    return np.fromfile(next(out.glob("*.img")), np.uint8), summary.objects


def listed(pattern, separator=", "):
    return "{" + separator.join(pattern.format(nm) for nm in NM) + "}"


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    codes, objects = mapped(saved(folder / "in"), folder / "out")
    assert objects == dict.fromkeys(BELT.classes, 1)
    return codes, objects


WAYS = {
    "big-endian BSQ behind an offset": {
        "change": lambda f: f.astype(">u2"),
        "interleave": "bsq",
        "header_offset": 99,
    },
    "signed BIP": {"change": lambda f: f.astype("<i2"), "interleave": "bip"},
    "doubles": {"change": lambda f: f.astype(">f8")},
    "descending": {"change": lambda f: f[:, ::-1], "wavelengths": NM[::-1]},
    "micrometres": {"wavelengths": NM / 1000, "wavelength_units": "Micrometers"},
    "micrometres, unstated": {"wavelengths": NM / 1000, "wavelength_units": "Unknown"},
    "wavenumbers": {"wavelengths": 1e7 / NM, "wavelength_units": "Wavenumber"},
    "decimal commas": {"wavelengths": [f"{nm:.4f}".replace(".", ",") for nm in NM]},
    "GDAL's band names": {"wavelengths": None, "band_names": listed("Band 1 ({:.4f} Nanometers)", ",\n")},
    "settings in words": {"tint": "1.5 ms", "binning": "8x1", "description": "{a {b} c}"},
    "Resonon's names": {"data": "{}.bil", "header": "{}.bil.hdr"},
    "no extension": {"data": "{}"},
    "HySpex": {"data": "{}.hyspex"},
    "any extension": {"data": "{}.float"},
    "letter case": {"data": "{}.Img", "header": "{}.HDR"},
}


@pytest.mark.parametrize("way", WAYS)
def test_the_same_map(tmp_path, clean, way):
    codes, objects = mapped(saved(tmp_path / "in", **WAYS[way]), tmp_path / "out")
    assert np.array_equal(codes, clean[0])
    assert objects == clean[1]


@pytest.mark.parametrize("scale", [None, 10000])
def test_a_cube_that_is_reflectance_already(tmp_path, clean, scale):
    dark, white = PARTS["DARKREF_"].mean(axis=0), PARTS["WHITEREF_"].mean(axis=0)
    values = (FRAMES - dark) / (white - dark)
    values = np.where((FRAMES < 4095).all(axis=1, keepdims=True), values, 0)
    stored = (values * scale).round().astype("<i2") if scale else values.astype("<f4")
    fields = {"reflectance_scale_factor": scale} if scale else {}
    codes, objects = mapped(
        write_cube(tmp_path / "a.img", stored, wavelengths=NM, **fields), tmp_path / "out"
    )
    assert (codes == clean[0]).mean() > 0.99
    assert objects == clean[1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("lines = 6", "lines = 999999999999999", "too short"),
        ("lines = 6", "lines = 1" + "0" * 5000, "whole number"),
        ("bands = 5", "bands = 2000000", "the limit is 8,388,608 values a line"),
        ("lines = 6", "lines = 6\nheader offset = 999999999999999", "too short"),
        ("lines = 6", "lines = 6\nfile compression = 1", "compressed"),
    ],
    ids=lambda value: value[:30],
)
def test_absurd_sizes_are_refused_before_any_reading(tmp_path, old, new, message):
    header = write_cube(tmp_path / "a.raw", counts()).with_suffix(".hdr")
    header.write_text(header.read_text().replace(old, new))
    with pytest.raises(DataError, match=message):
        open_capture(tmp_path)


def test_band_numbers_are_no_wavelengths():
    text = header_text((1, 3, 1), wavelengths=[1, 2, 3], wavelength_units="Index")
    assert parse_header(text.encode(), "a").wavelengths is None


def test_inspect_describes_a_capture(tmp_path, capsys):
    saved(tmp_path, **WAYS["descending"])
    assert run_cli("inspect", tmp_path) == 0
    assert "24 lines x 96 columns x 56 bands" in capsys.readouterr().out
    assert run_cli("inspect", "--json", tmp_path / "a.hdr") == 0
    [record] = json.loads(capsys.readouterr().out)
    assert (record["x"], record["metadata"]["references"]) == (NM.tolist(), "dark, white")
    assert record["y"] == pytest.approx(FRAMES.mean(axis=(0, 2)))
