"""The FX driver on the simulated camera, and on scripted transports."""

import time
import zipfile
from contextlib import closing, nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specsort_drivers.simulators.belt import Belt
from specsort_drivers.simulators.fx import SimulatedFx, encode
from specsort_drivers.specim import aravis
from specsort_drivers.specim.fx import FxCamera, FxSettings
from specsort_drivers.specim.packing import decode
from specsort_drivers.specim.reference_files import ReferenceFiles
from specsort_drivers.specim.references import take_dark, take_frames
from specsort_drivers.specim.transport import Arrival
from specsort_drivers.specim.wavelengths import read_wavelengths
from specsort_models.errors import InstrumentError, ReadError
from tests.specim.cubes import counts, small_belt, write_cube


def camera_on(transport, **settings):
    return FxCamera(transport, FxSettings(**{"rate": 300, "shutter_seconds": 0} | settings))


def test_mono12packed_by_its_definition():
    frame = np.empty((1, 2), np.uint16)
    decode("Mono12Packed", np.array([0xAB, 0xFC, 0xDE], np.uint8), frame)
    assert frame.tolist() == [[0xABC, 0xDEF]]
    assert encode(frame, packed=True).tolist() == [0xAB, 0xFC, 0xDE]


@pytest.mark.parametrize("pixel_format", ["Mono12Packed", "Mono12"])
def test_references_have_a_real_cameras_levels_and_noise(pixel_format):
    simulator = SimulatedFx(small_belt())
    camera = camera_on(simulator, pixel_format=pixel_format)
    dark = take_dark(camera, 30).frames
    assert not simulator.shutter_closed
    simulator.white_tile = True
    white = take_frames(camera, 30).frames
    assert dark.mean() == pytest.approx(274, abs=0.5)
    assert dark.std(axis=0, ddof=1).mean() == pytest.approx(3.4, abs=0.1)
    assert white.std(axis=0, ddof=1)[white[0] > 3200].mean() == pytest.approx(8.5, abs=0.3)


def test_a_shutter_that_sticks_open_is_noticed_and_opened_again():
    class Stuck(SimulatedFx):
        def _view(self):
            return "white"

    simulator = Stuck(small_belt())
    with pytest.raises(InstrumentError, match="the shutter did not close"):
        take_dark(camera_on(simulator), 2)
    assert not simulator.shutter_closed


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rate": 400}, "A rate of 400 lines/s is out of range.* 2.39 to 327"),
        ({"exposure_ms": 10}, "A rate of 300 lines/s is out of range.* to 100"),
        ({"exposure_ms": 500}, "An exposure of 500 ms is out of range"),
        ({"spectral_binning": 1}, "did not take BinningVertical"),
        ({"pixel_format": "Mono16"}, "FX cameras send Mono12Packed or Mono12"),
    ],
)
def test_settings_that_the_camera_refuses(settings, message):
    with pytest.raises(InstrumentError, match=message):
        camera_on(SimulatedFx(small_belt()), **settings)


def totals(blocks):
    taken = [next(blocks) for _ in range(60)]
    return np.sum([(len(b.frames), b.dropped, b.incomplete) for b in taken], axis=0).tolist()


def test_a_line_does_not_wait_for_later_ones():
    with closing(camera_on(SimulatedFx(small_belt())).blocks()) as blocks:
        for block in (next(blocks) for _ in range(10)):
            assert len(block.times) == len(block.frames) <= 5
            assert np.ptp(block.times or [0]) < 0.015


def test_gaps_and_damaged_frames_are_counted_across_the_wrap_of_ids():
    whole = np.zeros(96 * 56 * 3 // 2, np.uint8)
    script = [(65533, whole), (65535, whole), (1, whole), (2, None), (6, whole), (7, whole[:9]), (8, whole)]

    class Scripted(SimulatedFx):
        def receive(self, timeout):
            return Arrival(*script.pop(0)) if script else None

    with closing(camera_on(Scripted(small_belt())).blocks()) as blocks:
        assert totals(blocks) == [5, 4, 2]


@given(st.dictionaries(st.integers(2, 59), st.sampled_from(["leader", "payload", "all"])))
def test_each_lost_frame_is_counted_once(losses):
    simulator = SimulatedFx(Belt(columns=16, binning=8))
    camera, simulator.losses = camera_on(simulator), losses
    receive = simulator.receive

    def at_once(timeout):
        simulator._started = time.monotonic() - 0.3
        return receive(timeout) if simulator._sent < 60 else None

    simulator.receive = at_once
    with closing(camera.blocks()) as blocks:
        counted = totals(blocks)
    dropped = list(losses.values()).count("all")
    assert counted == [60 - len(losses), dropped, len(losses) - dropped]


@pytest.mark.parametrize(
    ("corrected", "pack", "message"),
    [
        (False, None, "correction is off.*the usual wavelengths"),
        (False, "123_FX10_calpack.scp", "correction is off.*123_FX10_calpack.scp"),
        (True, "123_calpack.scp", "correction is on.*FX in its name"),
        (False, "123_calpack.scp", None),
        (True, "fx10e.SCP", None),
    ],
)
def test_wavelengths_must_suit_the_cameras_image_correction(tmp_path, corrected, pack, message):
    if pack:
        with zipfile.ZipFile(pack := tmp_path / pack, "w") as archive:
            archive.writestr("spectral/wlcal8b.wls", "".join(f"{400 + 10 * i}\n" for i in range(56)))
    simulator = SimulatedFx(small_belt())
    simulator.set("AberCorrection_Enable", corrected)
    with pytest.raises(InstrumentError, match=message) if message else nullcontext():
        assert camera_on(simulator, calibration_pack=pack).info.wavelengths[1] == 410


def test_a_sensor_window_that_was_moved_is_noticed(tmp_path):
    simulator, references = SimulatedFx(small_belt()), ReferenceFiles(tmp_path)
    references.put("dark", take_dark(camera_on(simulator), 2))
    header = tmp_path / "DARKREF.hdr"
    assert references.load(camera_on(simulator, calibration_pack=header).info, {}) == []
    simulator.set("OffsetY", 280)
    with pytest.raises(InstrumentError, match=r"OffsetY is 280, but DARKREF.hdr.*285"):
        camera_on(simulator, calibration_pack=header)
    [warning] = references.load(camera_on(simulator).info, {})
    assert "row 285" in warning and "row 280" in warning
    assert references.references.dark is None


def test_windows_is_told_that_gige_needs_linux(monkeypatch):
    monkeypatch.setattr(aravis, "sys", SimpleNamespace(platform="win32"))
    with pytest.raises(InstrumentError, match=r"not.*on Windows.*specim-folder"):
        aravis.library.__wrapped__()


def test_wavelengths_come_from_the_pack_for_the_binning(tmp_path):
    pack = tmp_path / "123_FX_calpack.scp"
    with zipfile.ZipFile(pack, "w") as archive:
        archive.writestr("spectral/wlcal8b.wls", "".join(f"{400 + 10 * i}.5\t10.4\r\n" for i in range(56)))
        archive.writestr("spectral/wlcal4b.wls", "400 5\n405 5\n")
    assert camera_on(SimulatedFx(small_belt()), calibration_pack=pack).info.wavelengths[1] == 410.5
    with pytest.raises(InstrumentError, match=r"sends 112 bands, but 123_FX_calpack.scp has 2"):
        camera_on(SimulatedFx(Belt(columns=16, binning=4)), calibration_pack=pack)
    with pytest.raises(ReadError, match=r"wlcal1b.wls is not in it"):
        read_wavelengths(pack)


def test_wavelengths_from_other_files(tmp_path):
    header = write_cube(tmp_path / "old.raw", counts(bands=3)).with_suffix(".hdr")
    assert read_wavelengths(header).tolist() == [400, 700, 1000]
    (listed := tmp_path / "a.wls").write_text("nm fwhm\n400,5 2,1\n 402,5 2,1\n\n")
    assert read_wavelengths(listed).tolist() == [400.5, 402.5]
    listed.write_text("1 400\n2 402\n")
    with pytest.raises(ReadError, match="beginning with its centre"):
        read_wavelengths(listed)
    with pytest.raises(ReadError, match="cannot be read"):
        read_wavelengths(listed.rename(tmp_path / "a.scp"))
