"""A connected NIRscan: its configurations, its factory reference, and one trustworthy scan at a time.

A failed scan looks finished and leaves the old data, so the error bits must be clear, and both the scan
index and the readings must have changed. A scan gets three times the unit's estimate plus the timeout.

A configuration is written only when the last scan used another, and at most three times in ten minutes
while the unit fails to take it. If the link is down, the lamp is switched off on reconnecting.
"""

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
    BAD_READING,
    Health,
    Identity,
    is_scanning,
    read_serial,
    scan_errors,
    wait_for_scan,
    wait_until_idle,
)
from specsort_drivers.nirscan.patterns import Calibration, UnknownHadamardError, lay_out
from specsort_drivers.nirscan.protocol import Link
from specsort_drivers.nirscan.scan import BLOB_SIZE, FULL_SCALE, MAX_REPEATS, RawScan, Scan
from specsort_drivers.nirscan.settings import Settings
from specsort_models.errors import DataError, InstrumentError

_TI_RANGE = range(900, 1701)
# The first that can be told its gain.
_OLDEST_TI_FIRMWARE = (2, 0, 2)
# The black level is read after every 24 patterns, so a shorter scan has none to subtract.
_FEWEST_PATTERNS = 24
# Enough of a scan's blob to hold its index, its configuration and its first readings.
_OPENING_BYTES = 500
_OPENING_READINGS = 40
# Repeated scanning must not wear out the EEPROM of a unit that will not keep a configuration.
_FRUITLESS_WRITES, _FRUITLESS_SECONDS = 3, 600


class Device:
    """Not for two threads at once. Leaving a `with` block rests the lamp and lets the device go."""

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
        if not self.identity.innospectra and self.identity.firmware < _OLDEST_TI_FIRMWARE:
            raise InstrumentError(
                f"NIRscan {self.identity.serial} has firmware {self.identity.version}, and specsort needs "
                "2.0.2 or later. Update it with TI's GUI."
            )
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
            if not lay_out(section, self._calibration).decodable:
                raise UnknownHadamardError(section)
        if (settings.repeats or configuration.repeats) > MAX_REPEATS:
            raise DataError(
                f"{configuration} has {configuration.repeats} repeats, which can overflow the unit's sums. "
                f"Set repeats to {MAX_REPEATS} or fewer, and raise scans instead."
            )
        if (
            self.link.transport.is_uart
            and not self.identity.innospectra
            and self._slot(configuration) is None
        ):
            raise DataError(
                "A TI unit stops answering on its UART after a temporary configuration, and this one stores "
                f"none like {configuration}. Store it with TI's GUI, or use USB. It has: {self._names()}."
            )
        return configuration

    def scan(self, settings: Settings) -> Scan:
        """A new scan, or an error. The lamp goes off at once, or with a scan that is still running."""
        wanted = self.configuration_for(settings)
        try:
            self.check_identity()
            wait_until_idle(self.link)
            return _decoded(self._blob_with(wanted, settings))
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
        before = self._last_scan()
        self.link.send(Command.CLEAR_ERRORS)
        # If the reply is lost, the checks below tell whether the scan ran.
        with suppress(LostReplyError):
            self.link.send(Command.START_SCAN, 0)
        wait_for_scan(self.link, estimate)
        errors = scan_errors(self.link)
        blob = self.link.read_file(File.LAST_SCAN)
        raw = _parsed(blob)
        new = None if raw and before and _is_same_scan(before, raw) else raw
        # Darkness has the same error code, but only stops the automatic gain, before anything is measured.
        if (BAD_READING in errors and (gain or new)) or (new and (new.adc >= FULL_SCALE).any()):
            raise _saturated(new.head.gain if new else gain)
        if errors:
            if BAD_CONFIGURATION in errors:
                self._in_force = ()
            raise ScanError(f"The scan failed: {'; '.join(errors)}. Check the sample and scan again.")
        if new is None:
            raise ScanError("The scan failed: the NIRscan holds no new data. Scan again, or restart it.")
        return blob, new

    def _apply(self, wanted: Configuration) -> None:
        now = time.monotonic()
        if sum(now - then < _FRUITLESS_SECONDS for then in self._written_at) == _FRUITLESS_WRITES:
            raise ScanError(f"The NIRscan keeps failing to take {wanted}. Restart it, or choose another.")
        self._written_at.append(now)
        # A rejected configuration leaves the device with none.
        self._in_force = ()
        if (slot := self._slot(wanted)) is not None:
            patterns = self.link.ask(Command.ACTIVATE_CONFIGURATION, slot)
        else:
            apply = Command.APPLY_PLAIN_CONFIGURATION if wanted.is_plain else Command.APPLY_SLEW_CONFIGURATION
            patterns = self.link.ask(apply, wanted.blob())
        if patterns != (expected := self._patterns(wanted)):
            raise ScanError(f"The NIRscan made {patterns} patterns for {wanted}, not {expected}.")
        self._in_force = wanted.sections

    def _slot(self, wanted: Configuration) -> int | None:
        """Where it is stored. On the UART, where a temporary one is a risk, the same sections will do."""
        if wanted in self.configurations:
            return self.configurations.index(wanted)
        twins = (i for i, stored in enumerate(self.configurations) if stored.sections == wanted.sections)
        return next(twins, None) if self.link.transport.is_uart else None

    def _names(self) -> str:
        return ", ".join(each.name for each in self.configurations) or "none"

    def _stored(self, name: str | None) -> Configuration:
        if name is None:
            active = self.link.ask(Command.ACTIVE_CONFIGURATION)
            found = self.configurations[active : active + 1]
        else:
            found = [each for each in self.configurations if each.name.casefold() == name.strip().casefold()]
        if not found:
            raise DataError(
                f"This unit stores no configuration {name or 'that is active'!r}. It has: {self._names()}."
            )
        return found[0]

    def _last_scan(self) -> RawScan | None:
        """The opening of the scan that the device holds; its later readings are left zero."""
        return _parsed(self.link.read_file(File.LAST_SCAN, _OPENING_BYTES).ljust(BLOB_SIZE, b"\0"))

    def _rest_lamp(self) -> None:
        # Fibre models have no lamp, and may say so.
        with suppress(RefusedError):
            self.link.send(Command.SCAN_SWITCHES_LAMP, 1)
        # Cutting the power under a scan hangs a TI unit. That scan now switches the lamp off as it ends.
        with suppress(RefusedError):
            if not is_scanning(self.link):
                self.link.send(Command.POWER_DLPC_AND_LAMP, 0, 0)

    def _automatic_gain(self) -> tuple[int, int]:
        return (1, 0) if self.identity.innospectra and self.identity.firmware >= (2, 1, 0) else (0, 1)

    def _patterns(self, configuration: Configuration) -> int:
        return sum(lay_out(section, self._calibration).patterns for section in configuration.sections)

    @cached_property
    def _calibration(self) -> Calibration:
        return Calibration(*tpl.CALIBRATION.unpack(self.link.ask(Command.CALIBRATION))[3:])


def _decoded(blob: bytes) -> Scan:
    try:
        return Scan.decode(blob)
    except DataError as error:
        raise ScanError(f"{error} Scan again.") from error


def _saturated(gain: int | None) -> ScanError:
    cure = "Let less light in, or use narrower patterns" if gain == 1 else "Lower the gain"
    return ScanError(f"The detector is saturated at gain {gain}. {cure}.")


def _parsed(blob: bytes) -> RawScan | None:
    """None for whatever a device holds before its first scan."""
    with suppress(DataError):
        return RawScan.parse(blob)
    return None


def _is_same_scan(before: RawScan, after: RawScan) -> bool:
    """The index alone would not do: it can advance without a scan."""
    same_readings = before.adc[:_OPENING_READINGS].tolist() == after.adc[:_OPENING_READINGS].tolist()
    return same_readings or before.head.scan_index == after.head.scan_index
