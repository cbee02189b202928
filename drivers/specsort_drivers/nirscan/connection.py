"""Finding devices, and opening the right one."""

import sys
from collections.abc import Iterable, Sequence

from specsort_drivers.nirscan.device import Device
from specsort_drivers.nirscan.errors import LinkError
from specsort_drivers.nirscan.health import Identity
from specsort_drivers.nirscan.protocol import TIMEOUT, Link
from specsort_drivers.nirscan.transports import Transport
from specsort_models.errors import InstrumentError


def find_transports(port: str | None = None) -> Sequence[Transport]:
    """The serial port, if one is named, or else every NIRscan on USB."""
    if port is not None:
        from specsort_drivers.nirscan.transports.uart import UartTransport

        return [UartTransport(port)]
    if sys.platform == "linux":
        from specsort_drivers.nirscan.transports.libusb import find
    else:
        from specsort_drivers.nirscan.transports.hidapi import find
    return find()


def identify(
    transports: Iterable[Transport], timeout: float = TIMEOUT
) -> dict[str, Identity | InstrumentError]:
    """Who is behind each transport, or why that cannot be told."""
    found: dict[str, Identity | InstrumentError] = {}
    for transport in transports:
        try:
            found[transport.name] = _open(transport, timeout).identity
        except InstrumentError as error:
            found[transport.name] = error
        transport.close()
    return found


def connect(
    transports: Sequence[Transport] | None = None, *, serial: str | None = None, timeout: float = TIMEOUT
) -> Device:
    """Open the unit with this serial number, or the only one. `transports` defaults to all on USB."""
    transports = find_transports() if transports is None else transports
    if not transports:
        raise LinkError("No NIRscan is connected by USB. Plug it in with a data cable, and switch it on.")
    if serial is None and len(transports) > 1:
        raise LinkError(f"{len(transports)} NIRscans are connected. Choose one by its serial number.")
    others = []
    for transport in transports:
        try:
            device = _open(transport, timeout)
            if serial is None or serial.strip().casefold() == device.identity.serial.casefold():
                device.prepare()
                return device
            others.append(f"The one on {transport.name} is {device.identity.serial}.")
        except InstrumentError as error:
            others.append(str(error))
        transport.close()
    missing = [] if serial is None else [f"No NIRscan with serial number {serial} is available."]
    raise LinkError(" ".join(missing + others))


def _open(transport: Transport, timeout: float) -> Device:
    transport.open()
    link = Link(transport, timeout)
    link.drain()
    return Device(link, Identity.read(link))
