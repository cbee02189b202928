"""What cameras and the NIRscan hand us, damaged: ENVI headers, calibration packs, frames and blobs."""

import struct
import time
import zipfile
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest

from specsort_drivers.nirscan.commands import Command
from specsort_drivers.nirscan.configuration import Configuration, Section
from specsort_drivers.nirscan.errors import LostReplyError
from specsort_drivers.nirscan.framing import Request, UartFraming, UsbFraming
from specsort_drivers.specim import open_capture
from specsort_drivers.specim.wavelengths import read_wavelengths
from specsort_models.errors import DataError
from tests.robustness.mutation import assert_refused_under_a_cap, mutants, zipped
from tests.specim.cubes import counts, header_text, write_cube

BANDS = b"".join(b"%.2f\t2.7\r\n" % centre for centre in np.linspace(400, 1000, 12))


def test_a_capture_with_a_mutated_header_is_read_or_refused(tmp_path):
    path = write_cube(tmp_path / "c.raw", counts(), tint=2.5, binning="{2, 1}", fps=30, wavelength_units="nm")
    header = path.with_suffix(".hdr")
    for data in mutants(header.read_bytes(), 100):
        header.write_bytes(data)
        with suppress(DataError):
            capture = open_capture(path)
            shape = capture.cube.header.bands, capture.cube.header.columns
            assert capture.info and capture.cube.read().shape[1:] == shape


def test_a_mutated_calibration_pack_is_read_or_refused(tmp_path):
    pack = tmp_path / "camera.scp"
    within = (zipped({"wlcal1b.wls": data}) for data in mutants(BANDS, 60))
    for data in (*mutants(zipped({"wlcal1b.wls": BANDS}), 100), *within):
        pack.write_bytes(data)
        with suppress(DataError):
            assert np.isfinite(read_wavelengths(pack)).all()


def test_a_pack_that_unpacks_past_the_limit_is_refused(tmp_path):
    long = {"wlcal1b.wls": BANDS + b" " * 2**21}
    files = {"bzip2.scp": lambda: zipped(long, zipfile.ZIP_BZIP2), "long.scp": lambda: zipped(long)}
    assert_refused_under_a_cap("specsort_drivers.specim.wavelengths:read_wavelengths", tmp_path, files)


def test_a_header_that_claims_a_huge_cube_is_refused(tmp_path):
    shapes = {"lines": (10**14, 5, 7), "bands": (6, 10**14, 7), "samples": (6, 5, 10**14)}
    for name in shapes:
        (tmp_path / f"{name}.raw").write_bytes(counts().tobytes())
    files = {f"{name}.hdr": header_text(shape, wavelengths=None).encode for name, shape in shapes.items()}
    assert_refused_under_a_cap("specsort_drivers.specim:open_capture", tmp_path, files)


def test_a_mutated_scan_configuration_is_read_or_refused():
    for sections in (1, 3):
        for data in mutants(Configuration("c", (Section(points=40),) * sections).blob(), 100):
            with suppress(DataError):
                assert str(Configuration.parse(data))


@pytest.mark.parametrize("framing", [UsbFraming, UartFraming])
def test_a_mutated_reply_is_taken_or_counted_as_lost(framing):
    request = Request(next(iter(Command)), 7, ())
    message = struct.pack("<BBH", request.command.flags, 7, 102) + request.command.address + bytes(range(100))
    framed = b"ABCD" + struct.pack("<I", sum(message)) + message + b"DCBA"

    def received(data):
        waiting = bytearray(data)
        wire = SimpleNamespace(read=lambda size, _: bytes(waiting.pop(0) for _ in waiting[:size]))
        return framing(wire).receive(request, time.monotonic() + 60)

    whole = framed if framing is UartFraming else message.ljust(128, b"\0")
    assert received(whole).data.endswith(bytes(range(100)))
    for data in mutants(whole, 200):
        with suppress(LostReplyError):
            assert (reply := received(data)) is None or len(reply.data) <= 512
