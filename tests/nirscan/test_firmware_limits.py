"""What TI's firmware does that its command table does not show."""

import numpy as np
import pytest

from specsort_drivers.formats import read_bytes
from specsort_drivers.nirscan import Section, Settings, connect, identify, measure
from specsort_drivers.nirscan.commands import Command, File
from specsort_drivers.nirscan.configuration import Configuration
from specsort_drivers.nirscan.errors import LinkError, RefusedError, ScanError
from specsort_drivers.nirscan.health import SCANNING
from specsort_drivers.nirscan.transports import libusb
from specsort_drivers.simulators.nirscan import ScanFault, WireFault
from specsort_models.errors import DataError, ReadError
from tests.serving import wait_for

POWER, START_SCAN = (0x01, 0x05), (0x02, 0x18)
on_uart = pytest.mark.parametrize("bench", ["uart"], indirect=True)


def press_scan_button(firmware, speed):
    firmware.speed = speed
    firmware.answer(bytes.fromhex("40 00 03 00 18 02 00"), uart=False)
    firmware.speed = 500


def test_interrupted_scan_is_left_to_end_and_the_next_one_works(firmware, bench, monkeypatch):
    def interrupt(_):
        firmware.speed = 500
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), bench.connect() as device, monkeypatch.context() as patch:
        firmware.speed = 8
        patch.setattr("time.sleep", interrupt)
        device.scan(Settings())
    assert START_SCAN in firmware.received
    assert len(bench.connect().scan(Settings()).counts) == 228
    assert not firmware.lamp_on


def test_connecting_during_a_scan_leaves_the_unit_working(firmware, bench):
    press_scan_button(firmware, speed=8)
    assert len(bench.connect().scan(Settings()).counts) == 228
    assert not firmware.lamp_on


def test_configuration_is_not_changed_under_a_running_scan(firmware, bench, monkeypatch):
    device, apply = bench.connect(), firmware._apply
    monkeypatch.setattr(firmware, "_apply", lambda blob: firmware._scan_ends is None and apply(blob))
    firmware.speed = 8
    device.link.send(Command.START_SCAN, 0)
    firmware.speed = 500
    assert len(device.scan(Settings(points=400)).counts) == 400


def test_scan_that_never_ends_asks_for_a_restart_and_keeps_its_power(firmware, bench):
    device = bench.connect()
    firmware.faults.inject(ScanFault.ENDLESS)
    firmware.received.clear()
    device.link.timeout = 0.3
    with pytest.raises(ScanError, match=r"did not finish.*[Rr]estart it"):
        device.scan(Settings())
    device.close()
    with pytest.raises(LinkError, match=r"did not finish.*[Rr]estart it"):
        bench.connect(timeout=0.3)
    assert POWER not in firmware.received
    firmware.restart()
    assert len(bench.connect().scan(Settings()).counts) == 228


def bright(nm):
    """Takes the automatic gain's peak to just under its limit."""
    return np.full_like(nm, -np.log10(7_500_000 / (5.5 * 2060 * 64)))


def test_most_repeats_do_not_wrap_and_a_stored_configuration_cannot_ask_for_more(firmware, bus):
    firmware.optics.sample = bright
    firmware.stored.append(Configuration("Slow", (Section(),), repeats=300))
    with connect() as device:
        with pytest.raises(DataError, match=r"300 repeats.*256"):
            device.scan(Settings(configuration="Slow"))
        spectrum = measure(device, Settings(configuration="Slow", repeats=256)).spectrum
    assert np.abs(spectrum.y - bright(spectrum.x)).max() < 0.01


def test_file_of_a_scan_whose_sums_wrapped_is_refused(firmware, bus):
    def saved(link):
        link.send(Command.SET_REPEATS, 300)
        link.send(Command.START_SCAN, 0)
        wait_for(lambda: not link.ask(Command.STATUS) & SCANNING)
        return link.read_file(File.LAST_SCAN) + firmware.optics.factory_reference

    with connect() as device:
        assert np.abs(read_bytes(saved(device.link), "dim.dat")[0].y).max() < 0.01
        firmware.optics.sample = bright
        with pytest.raises(ReadError, match=r"300 repeats overflowed"):
            read_bytes(saved(device.link), "bright.dat")


@pytest.mark.parametrize("innospectra", [False, True])
def test_saturation_is_not_called_darkness(firmware, bus, innospectra):
    firmware.innospectra = innospectra
    with connect() as device:
        with pytest.raises(ScanError, match=r"saturated at gain 64\. Lower the gain"):
            device.scan(Settings(configuration="Hadamard 1", gain=64))
        firmware.optics.sample = lambda nm: np.full_like(nm, -3)
        with pytest.raises(ScanError, match=r"saturated at gain 1\. Let less light in"):
            device.scan(Settings())
        firmware.faults.inject(ScanFault.FAILED)
        with pytest.raises(ScanError, match="too little light"):
            device.scan(Settings())


@on_uart
def test_temporary_configuration_is_refused_on_a_ti_units_uart(firmware, bench):
    with bench.connect(timeout=1) as device:
        with pytest.raises(DataError, match=r"UART.*Store it.*It has: Column 1, Hadamard 1, Stored"):
            device.scan(Settings(points=300))
        assert len(device.scan(Settings(points=400)).counts) == 400, "a stored twin stands in"
    firmware.innospectra = True
    assert len(bench.connect().scan(Settings(points=300)).counts) == 300


@on_uart
def test_damaged_request_is_sent_again_but_a_refusal_stays_one(firmware, bench):
    firmware.innospectra = True
    for position in range(8):
        firmware.faults.inject(WireFault.DAMAGED_REQUEST, after=position)
        with bench.connect() as device:
            assert device.identity.innospectra
            firmware.faults.clear()
    with pytest.raises(RefusedError, match="02/3C"):
        bench.connect().link.send(Command.TI_MODEL)


def test_old_firmware_is_named_and_still_listed(firmware, bench, bus):
    firmware.ti_version = (2, 0, 1)
    assert [who.version for who in identify(libusb.find(bus)).values()] == ["2.0.1"]
    with pytest.raises(LinkError, match=r"firmware 2\.0\.1.*2\.0\.2 or later"):
        bench.connect()
    firmware.ti_version = (2, 0, 2)
    assert len(bench.connect().scan(Settings()).counts) == 228
