import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from specsort_drivers.nirscan import Section, connect, find_transports
from specsort_drivers.nirscan.configuration import Configuration
from specsort_drivers.nirscan.transports import libusb
from specsort_drivers.simulators.nirscan import Firmware, UsbBackend


@pytest.fixture
def firmware():
    return Firmware(speed=500)


@pytest.fixture
def bus(firmware, monkeypatch):
    """Makes a simulated bus the one that USB discovery sees."""
    backend = UsbBackend(firmware)
    monkeypatch.setattr(libusb, "Context", lambda: backend)
    monkeypatch.setattr("specsort_drivers.nirscan.connection.sys", SimpleNamespace(platform="linux"))
    return backend


@pytest.fixture(params=["usb", "uart"])
def bench(request, firmware, bus, tmp_path):
    """The firmware behind each production transport: `cable` unplugs, `port` is None on USB."""
    with ExitStack() as stack:
        cable, port = bus.sockets[0], None
        if request.param == "uart":
            if sys.platform == "win32":
                pytest.skip("Windows has no pseudo-terminals")
            from specsort_drivers.simulators.nirscan.uart import PseudoTerminal

            cable = stack.enter_context(PseudoTerminal(firmware, tmp_path / "tty"))
            port = str(cable.port)

        def open_device(timeout=5.0):
            transports = find_transports(port) if port else libusb.find(bus)
            return stack.enter_context(connect(transports, timeout=timeout))

        def store_if_needed(*configurations):
            """Over the UART, a TI unit scans only with what it stores."""
            if port:
                firmware.stored += [Configuration("Stored", sections) for sections in configurations]

        store_if_needed((Section(points=400),))
        yield SimpleNamespace(cable=cable, port=port, connect=open_device, store_if_needed=store_if_needed)
