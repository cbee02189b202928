"""Who a device is and how it is doing. Nothing here changes its state."""

import struct
import time
from dataclasses import dataclass
from typing import Self

from specsort_drivers.nirscan import tpl
from specsort_drivers.nirscan.commands import Command
from specsort_drivers.nirscan.errors import RefusedError, ScanError
from specsort_drivers.nirscan.protocol import Link
from specsort_drivers.nirscan.scan import SIMULATED_SERIAL

SCANNING = 0x02
_BLUETOOTH_CONNECTED = 0x20
_POLL_SECONDS = 0.05

BAD_CONFIGURATION = "the configuration is invalid"
BAD_READING = "too little light, or too much"
_SCAN_ERROR = 0x001
_SPOILS_A_SCAN = _SCAN_ERROR | 0x002 | 0x020 | 0x040
_ERRORS_BY_BIT = (
    "scan error",
    "ADC error",
    "SD card error",
    "EEPROM error",
    "Bluetooth error",
    "spectrum library error",
    "hardware error",
    "temperature sensor error",
    "humidity sensor error",
    "battery empty",
    "out of memory",
    "UART error",
)
_SCAN_ERRORS_BY_BIT = (
    "the mirror controller did not boot",
    "the mirror controller did not start",
    "the lamp driver failed",
    "the patterns could not be cropped",
    BAD_READING,
    BAD_CONFIGURATION,
    "the patterns could not be streamed",
    "the mirror controller could not be read",
)


@dataclass(frozen=True)
class Identity:
    serial: str
    model: str
    firmware: tuple[int, ...]
    innospectra: bool

    @classmethod
    def read(cls, link: Link) -> Self:
        # The first request for the versions cuts the mirror controller's power, which would hang a scan.
        wait_until_idle(link)
        firmware = tuple(link.ask(Command.VERSIONS).to_bytes(4, "big")[1:])
        serial = read_serial(link)
        model = _optional(link, Command.INNOSPECTRA_MODEL)
        name = tpl.text(model or _optional(link, Command.TI_MODEL)) or "NIRscan Nano"
        return cls(serial, name, firmware, innospectra=bool(model))

    @property
    def simulated(self) -> bool:
        return self.serial.startswith(SIMULATED_SERIAL)

    @property
    def version(self) -> str:
        return ".".join(map(str, self.firmware))

    def __str__(self) -> str:
        return f"{self.model} {self.serial}, firmware {self.version}"


@dataclass(frozen=True)
class Health:
    """A sensor that failed, or that the unit lacks, reads None."""

    ambient_temperature_c: float | None
    detector_temperature_c: float | None
    humidity_percent: float | None
    battery_v: float | None
    scanning: bool
    bluetooth_connected: bool
    errors: list[str]

    @classmethod
    def read(cls, link: Link) -> Self:
        ambient, detector = _hundredths(link, Command.TEMPERATURES, 2)
        _, humidity = _hundredths(link, Command.HUMIDITY, 2)
        [battery] = _hundredths(link, Command.BATTERY, 1)
        status = link.ask(Command.STATUS)
        scanning, bluetooth = bool(status & SCANNING), bool(status & _BLUETOOTH_CONNECTED)
        return cls(ambient, detector, humidity, battery, scanning, bluetooth, _errors(link, ~0))


def read_serial(link: Link) -> str:
    """The serial number in the USB descriptor is the same on every unit; this one is not."""
    return tpl.text(link.send(Command.SERIAL_NUMBER))


def is_scanning(link: Link) -> bool:
    return bool(link.ask(Command.STATUS) & SCANNING)


def wait_until_idle(link: Link) -> None:
    """Let a scan end that another program, the unit's button or an interrupted run has started."""
    if is_scanning(link):
        wait_for_scan(link, link.ask(Command.ESTIMATED_SCAN_TIME) / 1000)


def wait_for_scan(link: Link, estimate: float) -> None:
    limit = 3 * estimate + link.timeout
    deadline = time.monotonic() + limit
    while time.monotonic() < deadline:
        time.sleep(min(_POLL_SECONDS, estimate / 10))
        if not is_scanning(link):
            return
    raise ScanError(f"The NIRscan did not finish its scan within {limit:.1f} s. Restart it.")


def scan_errors(link: Link) -> list[str]:
    """The errors, since they were last cleared, after which a scan's data cannot be trusted."""
    return _errors(link, _SPOILS_A_SCAN)


def _errors(link: Link, mask: int) -> list[str]:
    bits, scan_code = Command.ERRORS.reply.unpack_from(link.send(Command.ERRORS))
    causes = _named(scan_code, _SCAN_ERRORS_BY_BIT) if bits & _SCAN_ERROR else []
    return _named(bits & mask, _ERRORS_BY_BIT) + causes


def _named(bits: int, names: tuple[str, ...]) -> list[str]:
    return [name for bit, name in enumerate(names) if bits >> bit & 1]


def _hundredths(link: Link, command: Command, count: int) -> list[float | None]:
    # A failed sensor answers OK, with an error code in place of the two readings.
    data = _optional(link, command)
    if len(data) < 4 * count:
        return [None] * count
    return [value / 100 for value in struct.unpack_from(f"<{count}i", data)]


def _optional(link: Link, command: Command) -> bytes:
    try:
        return link.send(command)
    except RefusedError:
        return b""
