import errno
import os
import resource
import signal
import sys

import numpy as np
import pytest
from spectral.io import envi

from specsort_drivers.specim import References, open_capture
from specsort_drivers.specim.frames import FrameInfo
from specsort_drivers.specim.recording import Recorder, RecordingError, mend_recording
from tests.specim.cubes import small_belt

BELT = small_belt()
FRAMES = BELT.frames(0, 12)


def by_spectral_python(data):
    image = envi.open(str(data.with_suffix(".hdr")))
    with image.fid:
        return np.array(image.open_memmap()).swapaxes(1, 2), image.bands.centers


def test_a_recording_opens_in_spectral_python_after_every_block(tmp_path):
    references = BELT.references(3)
    recorder = Recorder(tmp_path / "run 1", BELT.info, references)
    for stop in (6, 12):
        recorder.write(FRAMES[stop - 6 : stop])
        frames, wavelengths = by_spectral_python(recorder.path)
        assert np.array_equal(frames, FRAMES[:stop])
    recorder.close(dropped=4, incidents=1)
    assert wavelengths == BELT.wavelengths.tolist()
    capture = open_capture(tmp_path / "run 1")
    assert (capture.dropped, capture.info.simulated, capture.info.exposure_ms) == (4, True, 1.5)
    assert np.array_equal(capture.references.white.frames, references.white.frames)


def test_a_write_that_fails_halfway_leaves_whole_lines(tmp_path):
    recorder = Recorder(tmp_path / "a", BELT.info, References())
    recorder.write(FRAMES[:6])
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (FRAMES[:8].nbytes + 99, limits[1]))
    try:
        with pytest.raises(RecordingError, match="cannot be written"):
            recorder.write(FRAMES[6:])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    recorder.close()
    assert np.array_equal(open_capture(tmp_path / "a").cube.read(), FRAMES[:6])


@pytest.mark.parametrize("columns", [64, 37])
def test_direct_writes_keep_lines_wherever_they_lie(tmp_path, columns):
    info = FrameInfo(32, columns, np.dtype(np.uint16))
    frames = info.empty(9)
    frames[:] = np.random.default_rng(0).integers(0, 4096, frames.shape)
    astray = info.empty(3).reshape(-1)[1 : 1 + frames[:2].size].reshape(2, 32, columns)
    astray[:] = frames[2:4]
    recorder = Recorder(tmp_path / "a", info, References())
    for lines, direct in (frames[:2], True), (astray, True), (frames[4:5], False), (frames[5:], True):
        recorder.append(lines, direct=direct)
    recorder.close()
    assert recorder.path.read_bytes() == frames.tobytes()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux writes directly")
@pytest.mark.parametrize("refused", ["flag", "write"])
def test_a_file_system_that_refuses_direct_writes_loses_no_line(tmp_path, monkeypatch, refused):
    info = FrameInfo(32, 64, np.dtype(np.uint16))
    frames = info.empty(6)
    frames[:] = np.random.default_rng(0).integers(0, 4096, frames.shape)
    recorder, flags = Recorder(tmp_path / "a", info, References()), [0]
    write = recorder._data.write

    def refuse(step):
        if step == refused and flags[-1]:
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr("fcntl.fcntl", lambda file, command, flag: flags.append(flag) or refuse("flag"))
    monkeypatch.setattr(recorder._data, "write", lambda data: refuse("write") or write(data))
    for lines in np.split(frames, 3):
        recorder.append(lines, direct=True)
    recorder.close()
    assert np.array_equal(open_capture(tmp_path / "a").cube.read(), frames)
    assert flags == [0, os.O_DIRECT, 0]


def test_no_recording_begins_on_a_full_disk(tmp_path):
    with pytest.raises(RecordingError, match="The disk is full"):
        Recorder(tmp_path / "a", BELT.info, BELT.references(1), reserve=10**18)
    assert not list(tmp_path.iterdir())


def test_a_crash_between_data_and_header_is_mended(tmp_path):
    data = BELT.record(tmp_path / "a", 5)
    with data.open("ab") as file:
        file.write(FRAMES[:3].tobytes()[:-7])
    assert mend_recording(data) == 7
    assert np.array_equal(by_spectral_python(data)[0][5:], FRAMES[:2])
    assert open_capture(data).info.simulated
