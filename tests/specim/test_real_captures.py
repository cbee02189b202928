"""Real headers and counts. The expected values were read with Spectral Python."""

import shutil

import numpy as np
import pytest

from specsort.imaging import CaptureOptions
from specsort.imaging.radiometry import Radiometry
from specsort_drivers.specim import Cube, open_capture
from specsort_drivers.specim.header import read_header
from specsort_drivers.specim.wavelengths import nominal_wavelengths
from specsort_models.camera import FlatField
from specsort_models.errors import ReadError
from tests.specim.cubes import SPECIM
from tests.support import needs_data

pytestmark = needs_data

FX17 = (935.61, 1720.23)
HEADERS = {
    "lumo2020_fx10e/capture/gras_ia10": ((921, 1024, 448), "u2", (397.01, 1004.52), 15, 50, (1, 1)),
    "lumo2018_fx10e_binned/emptyname": ((785, 512, 112), "u2", (398.97, 1002.40), 4, 34.96, (4, 2)),
    "lumo2018_fx10e_binned/DARKREF": ((100, 512, 112), "u2", (398.97, 1002.40), 4, 34.96, (4, 2)),
    "cube_fx17/capture/Joann_Fab_100Cotton": ((1860, 640, 224), "u2", FX17, 4.5, 200.01, (1, 1)),
    "cube_fx17/capture/DARKREF_Joann_Fab_100Cotton": ((1, 640, 224), "f4", FX17, 4.5, 200, (1, 1)),
    "cube_fx17/capture/WHITEREF_Joann_Fab_100Cotton": ((1, 640, 224), "f4", FX17, 4.5, 200, (1, 1)),
    "iq/Metadata_Specim_IQ": ((512, 512, 204), "f4", (397.32, 1003.58), 25, 40, (1, 1)),
}
ICE, CORE = "fx10_ice/capture/{}fx10_ice", "vnir_core/capture/{}vnir_core"
# Shape (lines, samples, bands); the first, middle and last value; the least, the largest and the sum.
PIXELS = {
    ICE.format(""): ((2, 1024, 448), 464, 1750, 304, 287, 2553, 1115959170),
    ICE.format("DARKREF_"): ((2, 1024, 448), 273, 282, 284, 212, 302, 251326790),
    ICE.format("WHITEREF_"): ((2, 1024, 448), 564, 2813, 437, 366, 4032, 1873592986),
    CORE.format(""): ((85, 1199, 8), 542, 668, 900, 323, 2765, 692726612),
    CORE.format("DARKREF_"): ((50, 1199, 8), 310, 315, 321, 298, 458, 157559774),
    CORE.format("WHITEREF_"): ((37, 1199, 8), 1897, 3211, 4095, 1588, 4095, 1129644426),
    "fx17_textiles/mosaic": ((380, 25, 224), 295, 1225, 244, 229, 1686, 2003748081),
    "fx17_textiles/mosaic_labels": ((380, 25, 1), 1, 1, 5, 1, 5, 28725),
}


def landmarks(frames):
    _, bands, samples = frames.shape
    return frames[0, 0, 0], frames[1, bands // 2, samples // 2], frames[-1, -1, -1]


@pytest.mark.parametrize("name", HEADERS)
def test_headers(name):
    header = read_header(SPECIM / "headers" / f"{name}.hdr")
    shape, ends = (header.lines, header.columns, header.bands), tuple(header.wavelengths[[0, -1]])
    found = shape, header.dtype.str[1:], ends, header.positive("tint"), header.positive("fps"), header.binning
    assert found == HEADERS[name]


@pytest.mark.parametrize("name", PIXELS)
def test_pixels(name):
    frames = Cube.open(SPECIM / f"{name}.hdr").read()
    found = frames.swapaxes(1, 2).shape, *landmarks(frames), frames.min(), frames.max(), frames.sum(dtype=int)
    assert found == PIXELS[name]


@pytest.mark.parametrize(
    ("name", "ends", "expected"),
    [
        ("fx10_ice", (397.01, 1004.52), (0.645941, 0.581060, 0.152824, 0.488612, 0.125, 0.780211)),
        ("vnir_core", (560.84, 735.41), (0.144290, 0.122300, 0.151759, 0.181775, -0.000380, 0.667288)),
    ],
)
def test_unmasked_reflectance(name, ends, expected):
    capture = open_capture(SPECIM / name)
    calibration = FlatField(capture.references.dark.frames, capture.references.white.frames, full_scale=65535)
    values, _ = calibration.apply(capture.cube.read(), np.float64)
    assert (*landmarks(values), values.mean(), values.min(), values.max()) == pytest.approx(
        expected, abs=1e-6
    )
    assert capture.info.wavelengths[[0, -1]] == pytest.approx(ends, abs=0.005)


@pytest.mark.parametrize(("name", "bad"), [("fx10_ice", [0] * 448), ("vnir_core", [0] * 6 + [544, 427])])
def test_only_the_saturated_white_is_masked(name, bad):
    capture = open_capture(SPECIM / name)
    calibration = Radiometry.of(capture.cube, capture.references, CaptureOptions()).flat_field
    assert calibration.bad.sum(axis=1).tolist() == bad
    assert np.array_equal(np.isnan(calibration.apply(capture.cube.read(0, 1))[0][0]), calibration.bad)


@pytest.mark.parametrize(
    ("model", "binning", "name"),
    [("FX10e", 1, 0), ("FX10e", 4, 1), ("FX17e", 1, 3)],
)
def test_nominal_wavelengths_are_the_real_ones(model, binning, name):
    real = read_header(SPECIM / "headers" / f"{list(HEADERS)[name]}.hdr").wavelengths
    assert nominal_wavelengths(model, binning) == pytest.approx(real, abs=0.011)


@pytest.mark.parametrize("folder", ["lumo2020_fx10e", "lumo2018_fx10e_binned", "cube_fx17", "iq"])
def test_a_header_without_its_data(folder):
    with pytest.raises(ReadError, match="is a header without its data"):
        open_capture(SPECIM / "headers" / folder)


def test_a_whole_lumo_folder(tmp_path):
    folder = shutil.copytree(
        SPECIM / "headers/lumo2020_fx10e", tmp_path / "gras, 5%", copy_function=shutil.copyfile
    )
    (folder / "capture").chmod(0o755)
    for prefix in ("", "DARKREF_", "WHITEREF_"):
        text = (SPECIM / "headers/lumo2020_fx10e/capture/gras_ia10.hdr").read_text()
        (folder / f"capture/{prefix}gras_ia10.hdr").write_text(text.replace("lines = 921", "lines = 2"))
        shutil.copyfile(SPECIM / f"{ICE.format(prefix)}.raw", folder / f"capture/{prefix}gras_ia10.raw")
    capture = open_capture(folder)
    assert (capture.name, capture.dropped, capture.warnings) == ("gras_ia10", 0, ())
    assert capture.references.white.frames[0, 0, 0] == 564
