import io
from datetime import timedelta

import numpy as np
import pytest
from numpy.testing import assert_allclose

from specsort_drivers.formats import read_bytes
from specsort_drivers.nirscan import Section, Settings, WhiteReference, connect, identify, measure
from specsort_drivers.nirscan.commands import Command
from specsort_drivers.nirscan.configuration import Configuration
from specsort_drivers.nirscan.errors import LinkError, RefusedError, ScanError
from specsort_drivers.nirscan.transports import libusb
from specsort_drivers.nirscan.transports.recording import RecordingTransport
from specsort_drivers.simulators.nirscan import Firmware, UsbBackend
from specsort_drivers.simulators.nirscan.optics import white
from specsort_models.errors import DataError, InstrumentError, ReadError
from tests.nirscan.real import PAIRS, dat, vendor_columns
from tests.support import needs_data


def wavy(nm):
    return 0.3 + 0.2 * np.sin(nm / 70)


def assert_measures(measurement, sample, atol=0.02):
    assert_allclose(measurement.spectrum.y[0], sample(measurement.spectrum.x), atol=atol)


@needs_data
@pytest.mark.parametrize("name", PAIRS)
def test_replayed_real_scan_gives_the_vendors_spectrum(firmware, bench, name):
    firmware.optics.replay(dat(name))
    wavelengths, expected, *_ = vendor_columns(name)
    settings = Settings(configuration="Hadamard 1" if "hadamard" in name else None, scans=2)
    spectrum = measure(bench.connect(), settings).spectrum
    assert_allclose(spectrum.x, wavelengths, rtol=0, atol=1e-6)
    assert_allclose(spectrum.y[0], expected, rtol=0, atol=2e-4)
    assert spectrum.simulated


@pytest.mark.parametrize("innospectra", [False, True])
def test_each_firmware_scans_with_each_kind_of_setting(firmware, bench, innospectra):
    firmware.innospectra, firmware.optics.sample = innospectra, wavy
    overlapping = Section(start=1200, end=1700, width=10, points=50), Section(end=1300, exposure_ms=2.45)
    narrow = (Section(start=1000, end=1010, points=100),)
    if not innospectra:
        bench.store_if_needed(overlapping, narrow)
    device = bench.connect()
    assert (device.identity.innospectra, device.identity.version) in [(False, "2.1.0"), (True, "2.4.10")]
    assert device.identity.innospectra == innospectra
    assert not firmware.hibernates
    for settings, points in [
        (Settings(), 228),
        (Settings(configuration="hadamard 1"), 228),
        (Settings(points=400, gain=16, repeats=20), 400),
        (Settings(sections=narrow), 8),
        (Settings(sections=overlapping), 260),
    ]:
        measurement = measure(device, settings)
        assert_measures(measurement, wavy)
        assert abs(len(measurement.spectrum.x) - points) <= 0.15 * points
        assert settings.gain in (None, measurement.spectrum.metadata[0]["gain"])
    assert not firmware.lamp_on


@pytest.mark.parametrize("innospectra", [False, True])
def test_other_hadamard_orders_are_refused_before_scanning(firmware, bench, innospectra):
    firmware.innospectra = innospectra
    firmware.stored.append(Configuration("Mine", (Section("hadamard", points=100),)))
    device = bench.connect()
    for settings in (Settings(configuration="Mine"), Settings(sections=firmware.stored[-1].sections)):
        with pytest.raises(ReadError, match="any Column configuration, the factory Hadamard one"):
            measure(device, settings)
    assert (0x02, 0x18) not in firmware.received


def test_papers_routine_drops_an_outlying_scan_and_keeps_all_three(firmware, bench):
    samples = iter([wavy, lambda nm: wavy(nm) + 0.1, wavy])
    firmware.optics.sample = lambda nm: next(samples)(nm)
    measurement = measure(bench.connect(), Settings(points=400, scans=3))
    assert measurement.spectrum.metadata[0]["dropped_scan"] == 2
    first, second, third = (read_bytes(data, "scan.dat")[0] for data in measurement.dat_files().values())
    assert_allclose(measurement.spectrum.y, (first.y + third.y) / 2)
    assert second.simulated and np.median(second.y - first.y) == pytest.approx(0.1, abs=1e-3)


def test_eeprom_is_written_only_when_the_configuration_changes(firmware, bench):
    for settings, writes in [(Settings(), 0), (Settings(points=400), 1), (Settings(points=400, gain=8), 1)]:
        with bench.connect() as device:
            for _ in range(2):
                device.scan(settings)
        assert firmware.eeprom_writes == writes
    assert len(bench.connect().scan(Settings(configuration="Column 1")).counts) == 228
    assert (firmware.eeprom_writes, firmware.active) == (2, 0)


def test_unnoticed_restart_does_not_change_the_configuration_or_gain(firmware, bench):
    device, settings = bench.connect(), Settings(points=400, gain=4)
    device.scan(settings)
    firmware.restart()
    scan = device.scan(settings)
    assert (len(scan.counts), scan.raw.head.gain) == (400, 4)


@pytest.mark.parametrize("bench", ["usb"], indirect=True)
def test_configuration_that_another_program_broke_is_applied_again(bench):
    device = bench.connect()
    with pytest.raises(RefusedError):
        device.link.send(Command.APPLY_PLAIN_CONFIGURATION, bytes(91))
    with pytest.raises(ScanError, match="configuration is invalid"):
        device.scan(Settings())
    assert len(device.scan(Settings()).counts) == 228


def test_unit_that_keeps_no_configuration_is_not_written_to_for_ever(firmware, bus, monkeypatch):
    start_scan = firmware._start_scan
    monkeypatch.setattr(firmware, "_start_scan", lambda card: firmware.restart() or start_scan(card))
    with connect() as device:
        for _ in range(8):
            with pytest.raises(ScanError):
                device.scan(Settings(points=400))
    assert firmware.eeprom_writes == 3


def test_swapped_unit_is_noticed(firmware, bench):
    device = bench.connect()
    firmware.optics.serial = "SIM0002"
    with pytest.raises(LinkError, match="SIM0002 has taken the place"):
        device.scan(Settings())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"configuration": "Colunm"}, "It has: Column 1, Hadamard 1"),
        ({"sections": (Section(end=1750), Section(points=10))}, "from 900 to 1700 nm"),
        ({"sections": (Section(points=400),) * 2}, "800 patterns"),
        ({"sections": (Section(points=2),) * 6}, "1 to 5 sections"),
        ({"sections": (Section("hadamard", width=60, points=600),)}, "No Hadamard patterns fit"),
        ({"points": 700}, "1 to 624 points"),
        ({"points": 23}, "takes 24 to 624"),
        ({"points": 400, "configuration": "Column 1"}, "only one of"),
        ({"gain": 3}, "gain is one of"),
        ({"repeats": 0}, "repeats is 1 to"),
        ({"repeats": 257}, "repeats is 1 to 256"),
        ({"scans": 0}, "scans is 1 to"),
    ],
)
def test_bad_settings_never_reach_the_device(firmware, bus, settings, message):
    with connect() as device, pytest.raises(DataError, match=message):
        device.scan(Settings(**settings))
    assert firmware.eeprom_writes == 0


def test_white_reference_replaces_the_factory_one_and_keeps_its_age(firmware, bus):
    settings = Settings(points=400)
    with connect() as device:
        firmware.optics.sample = lambda nm: white(nm) + 0.1
        taken = WhiteReference.take(device, settings)
        saved = WhiteReference(taken.scan, taken.taken_at - timedelta(hours=2)).to_json()
        firmware.optics.sample = wavy
        measurement = measure(device, settings, WhiteReference.from_json(saved))
        firmware.optics.sample = lambda nm: white(nm) + 9
        with pytest.raises(ScanError, match="reference is dark"):
            WhiteReference.take(device, settings)
    assert_measures(measurement, lambda nm: wavy(nm) - 0.1)
    assert measurement.spectrum.metadata[0]["reference_age_seconds"] == pytest.approx(7200, abs=120)
    with (
        connect(libusb.find(UsbBackend(Firmware(unit=2)))) as other,
        pytest.raises(DataError, match="SIM0001"),
    ):
        measure(other, settings, taken)
    with pytest.raises(ReadError, match="not a white reference"):
        WhiteReference.from_json(saved[:-40])


def test_unit_without_a_factory_reference_works_with_a_white_one(firmware, bus):
    firmware.optics.factory_reference = b"\xff" * 3822
    with connect() as device:
        with pytest.raises(InstrumentError, match="Take a white one"):
            measure(device)
        assert_measures(measure(device, white=WhiteReference.take(device, Settings())), white)


def test_sensors_and_errors(firmware, bench):
    device = bench.connect()
    health = device.health()
    assert (health.detector_temperature_c, health.humidity_percent, health.battery_v) == (29.8, 35.0, 3.95)
    assert health.errors == []
    firmware.sensors_work, firmware.errors = False, 0x280
    health = device.health()
    assert (health.detector_temperature_c, health.humidity_percent) == (None, None)
    assert health.errors == ["temperature sensor error", "battery empty"]


def test_units_are_listed_and_picked_by_serial_number():
    backend = UsbBackend(Firmware(unit=1), Firmware(unit=2, innospectra=True), Firmware(unit=3))
    backend.sockets[2].permitted = False
    first, second, third = identify(libusb.find(backend)).values()
    assert (first.serial, second.serial, second.model) == ("SIM0001", "SIM0002", "NIR-M-F1")
    assert "udev" in str(third)
    with pytest.raises(LinkError, match="Choose one by its serial number"):
        connect(libusb.find(backend))
    with connect(libusb.find(backend), serial="sim0002") as device:
        assert device.identity == second
        assert [socket.kernel_driver_attached for socket in backend.sockets] == [True, False, True]
        with pytest.raises(LinkError, match=r"is SIM0001.*Another program is using it"):
            connect(libusb.find(backend), serial="SIM0002")
    assert backend.sockets[1].kernel_driver_attached
    assert backend.sockets[0].firmware.hibernates, "a unit that was only looked at stays as it was"
    with pytest.raises(LinkError, match="No NIRscan is connected"):
        connect(libusb.find(UsbBackend()))


def test_second_program_cannot_open_a_device_in_use(bench):
    device = bench.connect()
    with pytest.raises(LinkError, match="other program"):
        bench.connect()
    assert len(device.scan(Settings()).counts) == 228


@pytest.mark.parametrize("bench", ["uart"], indirect=True)
def test_usb_is_told_when_the_uart_has_control(bench, bus):
    bench.connect()
    with pytest.raises(LinkError, match="Bluetooth or the UART has control"):
        connect(libusb.find(bus), timeout=0.05)


def test_traffic_is_recorded(bus):
    log = io.StringIO()
    with connect([RecordingTransport(libusb.find(bus)[0], log)]) as device:
        scan = device.scan(Settings())
    lines = [line.split() for line in log.getvalue().splitlines()]
    assert next(line[2] for line in lines if line[1] == ">").startswith("c00002000304")
    assert scan.blob[:512].hex() in "".join("".join(line[2:]) for line in lines if line[1] == "<")
