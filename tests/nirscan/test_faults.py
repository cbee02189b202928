"""Each fault ends in the right spectrum or a clear error, with the lamp off, and the next scan works."""

import numpy as np
import pytest

from specsort_drivers.nirscan import measure
from specsort_drivers.nirscan.errors import LinkError, ScanError
from specsort_drivers.simulators.nirscan import ScanFault, WireFault
from tests.seeds import next_seed

IMPATIENT = 0.05


def measure_new_sample(firmware, device, timeout=5.0):
    """The sample differs each time, so that old data cannot pass."""
    level = (0.2, 0.4, 0.6, 0.8)[next_seed() % 4]
    firmware.optics.sample = lambda nm: np.full_like(nm, level)
    device.link.timeout = timeout
    try:
        assert np.abs(measure(device).spectrum.y - level).max() < 0.05
    finally:
        device.link.timeout = 5.0


def warmed_up(firmware, bench):
    """A device that holds a scan, and the number of requests in one."""
    firmware.speed = 1e9
    device = bench.connect()
    measure_new_sample(firmware, device)
    firmware.received.clear()
    measure_new_sample(firmware, device)
    return device, len(firmware.received)


@pytest.mark.parametrize("fault", [fault for fault in WireFault if fault is not WireFault.UNPLUG])
def test_one_fault_at_any_point_of_a_scan_is_ridden_out(firmware, bench, fault):
    device, requests = warmed_up(firmware, bench)
    for position in range(requests):
        # A stalled test machine can look like a second fault, so more patient tries follow.
        for timeout in (0.02, 0.2, 5.0):
            firmware.faults.clear()
            firmware.faults.inject(fault, after=position)
            try:
                measure_new_sample(firmware, device, timeout)
                break
            except (LinkError, ScanError):
                if timeout == 5.0:
                    raise
        assert not firmware.lamp_on


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (WireFault.BUSY, "stays busy"),
        (WireFault.BAD_CHECKSUM, "did not answer"),
        (WireFault.SHORT_READ, "did not answer"),
        (WireFault.NO_REPLY, "no complete reply came in time"),
    ],
)
def test_lasting_fault_ends_in_a_clear_error(firmware, bench, fault, message):
    device, _ = warmed_up(firmware, bench)
    firmware.faults.inject(fault, after=10, times=10_000)
    with pytest.raises(LinkError, match=f"{message}|in time"):
        measure_new_sample(firmware, device, IMPATIENT)
    firmware.faults.clear()
    measure_new_sample(firmware, device)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (ScanFault.FAILED, "too little light"),
        (ScanFault.STALE, "no new data"),
        (ScanFault.STALE_WITH_NEW_INDEX, "no new data"),
    ],
)
@pytest.mark.parametrize("old_data", ["ours", "another program's", "none"])
def test_failed_scan_is_never_reported_as_a_spectrum(firmware, bench, fault, message, old_data):
    device = bench.connect() if old_data == "none" else warmed_up(firmware, bench)[0]
    if old_data == "another program's":
        device.close()
        device = bench.connect()
    firmware.faults.inject(fault)
    with pytest.raises(ScanError, match=message):
        measure_new_sample(firmware, device)
    assert not firmware.lamp_on
    measure_new_sample(firmware, device)


@pytest.mark.parametrize("position", [0, 10, 16])
def test_unplug_is_reported_and_a_new_connection_works(firmware, bench, position):
    device, _ = warmed_up(firmware, bench)
    firmware.faults.inject(WireFault.UNPLUG, after=position)
    with pytest.raises(LinkError, match="Plug it in again"):
        measure_new_sample(firmware, device)
    device.close()
    with pytest.raises(LinkError, match="Plug"):
        bench.connect()
    bench.cable.plug_in()
    measure_new_sample(firmware, bench.connect())


def test_lamp_left_on_by_a_broken_connection_goes_off_on_connecting(firmware, bench):
    firmware.lamp_on, firmware.scan_switches_lamp = True, False
    bench.connect()
    assert (firmware.lamp_on, firmware.scan_switches_lamp) == (False, True)
