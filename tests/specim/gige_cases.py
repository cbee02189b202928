"""The Aravis client against two fake cameras. Run by test_gige.py, inside its namespace."""

import os
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import numpy as np
import pytest
from viva_genicam.testing import FakeGigeCamera as VivaCamera

from specsort.acquisition.cameras.gige import GigeSettings, SpecimGige
from specsort_drivers.specim import Mounting, open_capture
from specsort_drivers.specim.aravis import AravisTransport
from specsort_drivers.specim.fx import FxCamera, FxSettings
from specsort_drivers.specim.references import take_dark
from specsort_models.errors import InstrumentError
from tests.serving import all_results, running, wait_for
from tests.specim.cubes import belt_model, small_belt

assert os.environ.get("ONLY_LOOPBACK"), "run test_gige.py"
assert [name for _, name in socket.if_nameindex()] == ["lo"]

HERE = "127.0.0.1"
BELT = small_belt()
LINES = BELT.frames(0, 48)
FAKE = """
import sys
from specsort_drivers.simulators.belt import Belt
from specsort_drivers.simulators.fx import encode
from specsort_drivers.simulators.gige import FakeGigeCamera
belt = Belt(columns=96, binning=8)
lines, dark = belt.frames(0, 48), belt.frames(0, 1, "dark")
encode(dark, packed=True)
lost = float(sys.argv[1])
def frame_at(line, closed):
    frame = (dark if closed else lines[line % 48]).copy()
    if lost:
        frame.flat[:2] = divmod(line, 4096)
    return frame
camera = FakeGigeCamera(belt.info, frame_at, lost)
print(flush=True)
sys.stdin.read()
"""


@contextmanager
def aravis_fake(lost_packets=0):
    command = [sys.executable, "-c", FAKE, str(lost_packets)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline(), "the fake camera did not start"
            yield process
        finally:
            process.kill()


def connect(mounting=Mounting(), **settings):  # noqa: B008
    return closing(FxCamera(AravisTransport(HERE), FxSettings(shutter_seconds=0, **settings), mounting))


def receive(camera, lines):
    """At least so many frames, and the count of those that were lost."""
    taken, began = [], time.time()
    with closing(camera.blocks()) as blocks:
        while sum(len(block.frames) for block in taken) < lines:
            taken.append(next(blocks))
    assert all(began < at < time.time() for block in taken for at in block.times)
    return np.concatenate([b.frames for b in taken]), sum(b.dropped + b.incomplete for b in taken)


def places_on_the_belt(frames):
    """Fails unless each frame is one of the fake's, bit for bit."""
    known = {line.tobytes(): number for number, line in enumerate(LINES)}
    return [known[frame.tobytes()] for frame in frames]


def test_full_frames_are_bit_exact_from_another_implementation():
    lost = [(3, 1), (5, 40)]
    with (
        VivaCamera(1024, 224, 30, HERE, 3956, "Mono16", packet_resend=False, drop_packets=lost),
        connect(Mounting(wavelengths=tuple(range(224))), pixel_format="Mono16", packet_size=8228) as camera,
    ):
        frames, missed = receive(camera, 12)
    # That camera's byte i of frame n is 7 i + n.
    numbers = [int(frame[0, 0]) & 255 for frame in frames]
    for number, frame in zip(numbers, frames, strict=True):
        assert frame.tobytes() == (7 * np.arange(frame.nbytes) + number).astype(np.uint8).tobytes()
    assert not {3, 5} & set(numbers)
    assert missed >= 2
    assert numbers == sorted(set(numbers))


def test_settings_shutter_and_both_pixel_formats():
    with aravis_fake():
        for pixel_format in ("Mono12Packed", "Mono12"):
            with connect(pixel_format=pixel_format, exposure_ms=2.5, rate=200, spectral_binning=8) as camera:
                info = camera.info
                assert (info.exposure_ms, info.rate, info.binning, info.simulated) == (2.5, 200, (8, 1), True)
                assert info.window_top == 285
                assert np.array_equal(info.wavelengths, BELT.wavelengths)
                assert take_dark(camera, 3).frames.max() < 300
                assert len(set(places_on_the_belt(receive(camera, 30)[0]))) > 20
        with connect(), pytest.raises(InstrumentError, match="controlled by another program"):
            AravisTransport(HERE)
        with pytest.raises(InstrumentError, match="A rate of 900 lines/s is out of range"), connect(rate=900):
            pass
        with (
            pytest.raises(InstrumentError, match="send Mono12Packed or Mono12"),
            connect(pixel_format="Mono16"),
        ):
            pass
        findings = SpecimGige.examine(GigeSettings(kind="specim-gige", address=HERE, shutter_seconds=0), None)
        assert [finding.level for finding in findings] == ["ok", "ok"]
        with closing(AravisTransport(HERE)) as another_program:
            another_program.set("AberCorrection_Enable", False)
        with pytest.raises(InstrumentError, match="image correction is off"), connect():
            pass


def test_lost_packets_cost_exactly_their_frames():
    def until_undamaged(blocks, lines):
        """After a block of whole frames alone, every earlier loss has been counted."""
        taken = [next(blocks)]
        while sum(len(b.frames) for b in taken) < lines or taken[-1].incomplete or not len(taken[-1].frames):
            taken.append(next(blocks))
        return taken

    with aravis_fake(lost_packets=0.02), connect(rate=300) as camera, closing(camera.blocks()) as blocks:
        before, taken = until_undamaged(blocks, 1), until_undamaged(blocks, 600)
    frames = np.concatenate([before[-1].frames[-1:], *(b.frames for b in taken)]).reshape(-1, LINES[0].size)
    # This fake writes each line's number into its first two pixels.
    numbers = frames[:, :2] @ [4096, 1]
    assert np.array_equal(frames[:, 2:], LINES.reshape(48, -1)[numbers % 48, 2:])
    assert sum(b.dropped + b.incomplete for b in taken) == (np.diff(numbers) - 1).sum() > 0


def test_the_service_survives_a_camera_that_dies_and_carries_on_when_it_returns(tmp_path):
    references = BELT.record(tmp_path / "earlier", 1).parent
    files = {kind: references / f"{kind.upper()}REF_earlier.hdr" for kind in ("dark", "white")}
    table = {"kind": "specim-gige", "address": HERE, "model": "belt", "rate": 100, "exposure_ms": 1.5}
    table |= {"autostart": True, "shutter_seconds": 0, "keep_free_gb": 0, **files}

    def add_model(service):
        service.models.add("belt", belt_model().to_bytes(), "tests")

    with aravis_fake() as first, running(tmp_path / "data", add_model, instruments={"fx": table}) as api:

        def view():
            return api.http.get("/cameras/fx").json()

        before = wait_for(lambda: (seen := view())["objects"] and seen, 120)
        first.kill()
        assert "stopped answering" in wait_for(lambda: view()["message"])
        assert api.http.get("/instruments/fx").json()["status"] == "fault"
        with aravis_fake():
            wait_for(lambda: (seen := view())["run"] != before["run"] and seen["objects"])
            assert api.http.post("/cameras/fx/stop").json()["message"] is None
            later, earlier = api.http.get("/captures").json()["captures"]
            assert len(all_results(api.http)) == later["objects"] + earlier["objects"]
            api.service.instruments.close()
    assert (earlier["state"], later["state"]) == ("failed", "complete")
    recorded = open_capture(tmp_path / "data/cameras/fx" / earlier["name"]).cube.read()
    assert len(places_on_the_belt(recorded)) == earlier["lines"] > 0
