"""A connected NIRscan: its configurations, its factory reference, and one trustworthy scan at a time."""

import time
from collections import deque
from contextlib import suppress
from functools import cached_property
from typing import Self

from specsort_drivers.nirscan import tpl
from specsort_drivers.nirscan.absorbance import WidthTable
from specsort_drivers.nirscan.commands import Command, File
from specsort_drivers.nirscan.configuration import MAX_PATTERNS, Configuration, Section
from specsort_drivers.nirscan.errors import LinkError, LostReplyError, RefusedError, ScanError
from specsort_drivers.nirscan.health import (
    BAD_CONFIGURATION,
    INTERPRETING,
    SCANNING,
    Health,
    Identity,
    read_serial,
    scan_errors,
)
from specsort_drivers.nirscan.patterns import Calibration, UnknownHadamardError, lay_out
from specsort_drivers.nirscan.protocol import Link
from specsort_drivers.nirscan.scan import BLOB_SIZE, FULL_SCALE, RawScan, Scan
from specsort_drivers.nirscan.settings import Settings
from specsort_models.errors import DataError, InstrumentError

_POLL_SECONDS = 0.05
_TI_RANGE = range(900, 1701)
_MOST_INTERPRETED_POINTS = 575
# The black level is read after every 24 patterns, so a shorter scan has none to subtract.
_FEWEST_PATTERNS = 24
# Enough of a scan's blob to hold its index, its configuration and its first readings.
_OPENING_BYTES = 500
_OPENING_READINGS = 40
# Repeated scanning must not wear out the EEPROM of a unit that will not keep a configuration.
_FRUITLESS_WRITES, _FRUITLESS_SECONDS = 3, 600


class Device:
    """Not for two threads at once. Leaving a `with` block switches the lamp off and lets the device go."""

    def __init__(self, link: Link, identity: Identity) -> None:
        self.link = link
        self.identity = identity
        self._in_force: tuple[Section, ...] | None = None
        self._written_at: deque[float] = deque(maxlen=_FRUITLESS_WRITES)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def prepare(self) -> None:
        """Keep the device awake, and undo what a connection that broke off may have left on."""
        with suppress(RefusedError):
            self.link.send(Command.ALLOW_HIBERNATION, 0)
        self._rest_lamp()

    def close(self) -> None:
        with suppress(InstrumentError):
            self._rest_lamp()
        self.link.transport.close()

    def check_identity(self) -> None:
        """On a UART, one unit can be swapped for another without the connection breaking."""
        if (serial := read_serial(self.link)) != self.identity.serial:
            raise LinkError(f"Unit {serial} has taken the place of {self.identity.serial}.")

    def health(self) -> Health:
        return Health.read(self.link)

    @cached_property
    def configurations(self) -> list[Configuration]:
        """Those stored in the device."""
        count = self.link.ask(Command.CONFIGURATION_COUNT)
        return [Configuration.parse(self.link.send(Command.CONFIGURATION, i)[4:]) for i in range(count)]

    @cached_property
    def factory_reference(self) -> Scan:
        try:
            return Scan.decode(self.link.read_file(File.FACTORY_REFERENCE))
        except DataError as error:
            raise InstrumentError("This unit has no usable factory reference. Take a white one.") from error

    @cached_property
    def width_table(self) -> WidthTable | None:
        with suppress(DataError):
            return WidthTable.parse(self.link.read_file(File.REFERENCE_MATRIX))
        return None

    def configuration_for(self, settings: Settings) -> Configuration:
        """The configuration that these settings ask for, checked against this unit without changing it."""
        configuration = settings.temporary() or self._stored(settings.configuration)
        if not _FEWEST_PATTERNS <= (patterns := self._patterns(configuration)) <= MAX_PATTERNS:
            raise DataError(
                f"{configuration} has {patterns} patterns, but a scan takes {_FEWEST_PATTERNS} to "
                f"{MAX_PATTERNS}. Change the number of points."
            )
        for section in configuration.sections:
            # TI's firmware checks the range of a plain configuration, but not that of a slew.
            if not self.identity.innospectra and not (
                section.start in _TI_RANGE and section.end in _TI_RANGE
            ):
                raise DataError(f"This unit measures from 900 to 1700 nm, so it cannot scan {section}.")
            if not lay_out(section, self._calibration).decodable and not self._can_interpret(configuration):
                raise UnknownHadamardError(section)
        return configuration

    def scan(self, settings: Settings) -> Scan:
        """A new scan, or an error with the lamp off."""
        wanted = self.configuration_for(settings)
        try:
            self.check_identity()
            return self._decoded(self._blob_with(wanted, settings))
        except BaseException:
            with suppress(InstrumentError):
                self._rest_lamp()
            raise

    def _blob_with(self, wanted: Configuration, settings: Settings) -> bytes:
        # Applying a configuration wears the EEPROM, and the device does not say which one is in force.
        # So trust the last scan, even another program's, and check what the new one was made with.
        if self._in_force is None:
            last = self._last_scan()
            self._in_force = (last.configuration if last else self._stored(None)).sections
        for _ in range(2):
            if self._in_force != wanted.sections:
                self._apply(wanted)
            blob, raw = self._run(settings.repeats or wanted.repeats, settings.gain)
            self._in_force = raw.configuration.sections
            if self._in_force == wanted.sections:
                self._written_at.clear()
                return blob
        raise ScanError(f"The NIRscan scanned with {raw.configuration} when asked for {wanted}. Restart it.")

    def _run(self, repeats: int, gain: int | None) -> tuple[bytes, RawScan]:
        # These live in RAM, and a restart goes unnoticed on the UART, so they are sent every time.
        self.link.send(Command.SET_GAIN, *(self._automatic_gain() if gain is None else (1, gain)))
        self.link.send(Command.SET_REPEATS, repeats)
        estimate = self.link.ask(Command.ESTIMATED_SCAN_TIME) / 1000
        if self.link.ask(Command.STATUS) & SCANNING:
            self._wait_out(SCANNING, estimate)
        before = self._last_scan()
        self.link.send(Command.CLEAR_ERRORS)
        # If the reply is lost, the checks below tell whether the scan ran.
        with suppress(LostReplyError):
            self.link.send(Command.START_SCAN, 0)
        self._wait_out(SCANNING, estimate)
        if errors := scan_errors(self.link):
            if BAD_CONFIGURATION in errors:
                self._in_force = ()
            raise ScanError(f"The scan failed: {'; '.join(errors)}. Check the sample and scan again.")
        blob = self.link.read_file(File.LAST_SCAN)
        raw = _parsed(blob)
        if raw is None or (before and _is_same_scan(before, raw)):
            raise ScanError("The scan failed: the NIRscan holds no new data. Scan again, or restart it.")
        return blob, raw

    def _decoded(self, blob: bytes) -> Scan:
        try:
            try:
                scan = Scan.decode(blob)
            except UnknownHadamardError:
                self.link.send(Command.INTERPRET)
                self._wait_out(INTERPRETING, 1.0)
                scan = Scan.decode(blob, self.link.read_file(File.TI_INTERPRETATION))
        except DataError as error:
            raise ScanError(f"{error} Scan again.") from error
        if scan.raw.adc.max() >= FULL_SCALE:
            raise ScanError(f"The detector is saturated at gain {scan.raw.head.gain}. Lower the gain.")
        return scan

    def _wait_out(self, activity: int, estimate: float) -> None:
        limit = 3 * estimate + self.link.timeout
        deadline = time.monotonic() + limit
        while time.monotonic() < deadline:
            time.sleep(min(_POLL_SECONDS, estimate / 10))
            if not self.link.ask(Command.STATUS) & activity:
                return
        raise ScanError(f"The NIRscan did not finish within {limit:.1f} s. If this recurs, restart it.")

    def _apply(self, wanted: Configuration) -> None:
        now = time.monotonic()
        if sum(now - then < _FRUITLESS_SECONDS for then in self._written_at) == _FRUITLESS_WRITES:
            raise ScanError(f"The NIRscan keeps failing to take {wanted}. Restart it, or choose another.")
        self._written_at.append(now)
        # A rejected configuration leaves the device with none.
        self._in_force = ()
        is_stored = wanted in self.configurations
        twins = [i for i, stored in enumerate(self.configurations) if stored.sections == wanted.sections]
        # Some firmware may go deaf on the UART after a temporary configuration, so a stored twin stands in.
        if is_stored or (twins and self.link.transport.is_uart):
            index = self.configurations.index(wanted) if is_stored else twins[0]
            patterns = self.link.ask(Command.ACTIVATE_CONFIGURATION, index)
        else:
            apply = Command.APPLY_PLAIN_CONFIGURATION if wanted.is_plain else Command.APPLY_SLEW_CONFIGURATION
            patterns = self.link.ask(apply, wanted.blob())
        if patterns != (expected := self._patterns(wanted)):
            raise ScanError(f"The NIRscan made {patterns} patterns for {wanted}, not {expected}.")
        self._in_force = wanted.sections

    def _stored(self, name: str | None) -> Configuration:
        if name is None:
            active = self.link.ask(Command.ACTIVE_CONFIGURATION)
            found = self.configurations[active : active + 1]
        else:
            found = [each for each in self.configurations if each.name.casefold() == name.strip().casefold()]
        if not found:
            names = ", ".join(each.name for each in self.configurations) or "none"
            raise DataError(
                f"This unit stores no configuration {name or 'that is active'!r}. It has: {names}."
            )
        return found[0]

    def _last_scan(self) -> RawScan | None:
        """The opening of the scan that the device holds; its later readings are left zero."""
        return _parsed(self.link.read_file(File.LAST_SCAN, _OPENING_BYTES).ljust(BLOB_SIZE, b"\0"))

    def _rest_lamp(self) -> None:
        # Fibre models have no lamp, and may say so.
        with suppress(RefusedError):
            self.link.send(Command.POWER_DLPC_AND_LAMP, 0, 0)
        with suppress(RefusedError):
            self.link.send(Command.SCAN_SWITCHES_LAMP, 1)

    def _automatic_gain(self) -> tuple[int, int]:
        return (1, 0) if self.identity.innospectra and self.identity.firmware >= (2, 1, 0) else (0, 1)

    def _can_interpret(self, configuration: Configuration) -> bool:
        points = sum(section.points for section in configuration.sections)
        has_command = not self.identity.innospectra and self.identity.firmware >= (2, 1, 0)
        return has_command and points <= _MOST_INTERPRETED_POINTS

    def _patterns(self, configuration: Configuration) -> int:
        return sum(lay_out(section, self._calibration).patterns for section in configuration.sections)

    @cached_property
    def _calibration(self) -> Calibration:
        return Calibration(*tpl.CALIBRATION.unpack(self.link.ask(Command.CALIBRATION))[3:])


def _parsed(blob: bytes) -> RawScan | None:
    """None for whatever a device holds before its first scan."""
    with suppress(DataError):
        return RawScan.parse(blob)
    return None


def _is_same_scan(before: RawScan, after: RawScan) -> bool:
    """The index alone would not do: it can advance without a scan."""
    same_readings = before.adc[:_OPENING_READINGS].tolist() == after.adc[:_OPENING_READINGS].tolist()
    return same_readings or before.head.scan_index == after.head.scan_index
