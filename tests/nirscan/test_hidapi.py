"""The transport for Windows and macOS, with hidapi's calls answered by the simulator."""

from queue import Empty
from types import SimpleNamespace

import hid
import pytest

from specsort_drivers.nirscan import connect, measure
from specsort_drivers.nirscan.errors import LinkError
from specsort_drivers.simulators.nirscan.usb import UsbSocket


@pytest.fixture
def socket(firmware, monkeypatch):
    socket = UsbSocket(firmware)

    class Device:
        def open_path(self, path):
            assert path == b"one"

        def write(self, data):
            assert (len(data), data[0]) == (65, 0)
            if not socket.connection:
                return -1
            socket.receive(data[1:])
            return len(data)

        def read(self, size, timeout_ms):
            assert timeout_ms > 0
            try:
                return list(socket.reports.get(timeout=timeout_ms / 1000))
            except Empty:
                return []

        def close(self):
            pass

    assert {"open_path", "write", "read", "close"} <= set(dir(hid.device))
    monkeypatch.setattr(hid, "device", Device)
    monkeypatch.setattr(hid, "enumerate", lambda *ids: [{"path": b"one"}] if ids == (0x0451, 0x4200) else [])
    monkeypatch.setattr("specsort_drivers.nirscan.connection.sys", SimpleNamespace(platform="win32"))
    return socket


def test_scan_unplug_and_reconnect(socket):
    with connect() as device:
        assert abs(measure(device).spectrum.y).max() < 0.02
        with pytest.raises(LinkError, match="in use"):
            connect()
        socket.unplug()
        with pytest.raises(LinkError, match="Plug it in again"):
            measure(device)
    socket.plug_in()
    with connect() as device:
        assert measure(device).spectrum.y.shape == (1, 228)
