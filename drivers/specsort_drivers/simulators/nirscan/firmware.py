"""The firmware's commands and state. It is written from the command table, apart from the driver's."""

import math
import struct
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from specsort_drivers.nirscan import tpl
from specsort_drivers.nirscan.configuration import MAX_PATTERNS, Configuration, Section
from specsort_drivers.nirscan.scan import BLOB_SIZE, FULL_SCALE, GAINS, SIMULATED_SERIAL, RawScan
from specsort_drivers.simulators.nirscan.faults import Faults, ScanFault
from specsort_drivers.simulators.nirscan.optics import Optics, reference_matrix
from specsort_models.errors import DataError

OK, ERROR, BUSY = 0x00, 0x10, 0x20
_READ, _WRITE = 0x80, 0x00
_SCAN_ERROR, UART_ERROR = 0x001, 0x800
_BAD_READING, _BAD_CONFIGURATION = 16, 32


class Answer(NamedTuple):
    status: int
    data: bytes = b""


class _RefusalError(Exception):
    pass


class Firmware:
    """One unit. Scans take their real time divided by `speed`; `unit` numbers its serial."""

    def __init__(
        self, *, unit: int = 1, innospectra: bool = False, speed: float = 1.0, seed: int | None = 0
    ) -> None:
        self.optics = Optics(f"{SIMULATED_SERIAL}{unit:04}", seed)
        self.faults = Faults()
        self.innospectra = innospectra
        self.ti_version = (2, 1, 0)
        self.speed = speed
        self.sensors_work = True
        self.stored = [
            Configuration("Column 1", (Section("column"),)),
            Configuration("Hadamard 1", (Section("hadamard"),)),
        ]
        self.active = 0
        self.eeprom_writes = 0
        self.received: deque[tuple[int, int]] = deque(maxlen=10_000)
        self._lock = threading.Lock()
        self._power_ups = 0
        self.restart()

    def restart(self) -> None:
        """Forget all that is not in the EEPROM."""
        self._power_ups += 1
        self._index = self._power_ups << 16
        self._configuration: Configuration | None = self.stored[self.active]
        self._repeats = self.stored[self.active].repeats
        self._gain: int | None = None
        self._last: RawScan | None = None
        self._files = {0: bytes(BLOB_SIZE), 3: reference_matrix().ljust(2428, b"\0")}
        self._unsent = b""
        self._scan_ends: float | None = None
        self._scan_fault: ScanFault | None = None
        self._scan_code = self.errors = 0
        self._uart_in_control = self._told_versions = self.uart_is_deaf = self.lamp_on = False
        self.hibernates = self.scan_switches_lamp = True

    def answer(self, message: bytes, *, uart: bool) -> Answer:
        """The reply to a request's bytes, from its flags to its last argument."""
        flags, code, group, arguments = message[0], message[4], message[5], message[6:]
        with self._lock:
            self.received.append((group, code))
            self._uart_in_control |= uart
            if self._uart_in_control and not uart:
                return Answer(BUSY)
            if self._scan_ends is not None and time.monotonic() >= self._scan_ends:
                self._finish_scan()
            answer = self._run(flags & _READ, group, code, arguments, 510 if uart else 512)
            # TI's receiver finds no end marker once a command has left argument bytes unread.
            unread = (group, code) == (0x02, 0x1E) or (arguments and answer.status == ERROR)
            self.uart_is_deaf |= bool(uart and unread and not self.innospectra)
            return answer

    def _run(self, direction: int, group: int, code: int, arguments: bytes, chunk: int) -> Answer:
        try:
            layout, handler = self._commands(chunk)[direction, group, code]
            values = [arguments] if layout is None else struct.unpack(f"<{layout}", arguments)
            return Answer(OK, handler(*values) or b"")
        except (_RefusalError, LookupError, struct.error):
            return Answer(ERROR)

    def _commands(
        self, chunk: int
    ) -> dict[tuple[int, int, int], tuple[str | None, Callable[..., bytes | None]]]:
        model = (0x03, 0xFD, b"NIR-M-F1") if self.innospectra else (0x02, 0x3C, b"NIRscan Nano")
        return {
            (_READ, 0x00, 0x2D): ("B", self._select_file),
            (_READ, 0x00, 0x2E): ("", lambda: self._next_chunk(chunk)),
            (_WRITE, 0x01, 0x05): ("BB", self._power),
            (_READ, 0x02, 0x16): ("", self._versions),
            (_WRITE, 0x02, 0x18): ("B", self._start_scan),
            (_READ, 0x02, 0x19): ("", lambda: bytes([self._scan_ends is None])),
            (_WRITE, 0x02, 0x1E): (None, self._apply),
            (_READ, 0x02, 0x20): ("B", self._stored_blob),
            (_READ, 0x02, 0x22): ("", lambda: bytes([len(self.stored)])),
            (_READ, 0x02, 0x23): ("", lambda: bytes([self.active])),
            (_WRITE, 0x02, 0x24): ("B", self._activate),
            (_WRITE, 0x02, 0x25): ("?", lambda on: setattr(self, "scan_switches_lamp", on)),
            (_READ, 0x02, 0x2A): ("", self._calibration),
            (_WRITE, 0x02, 0x2E): ("H", self._set_repeats),
            (_READ, 0x02, 0x33): ("", lambda: self.optics.serial.encode().ljust(8 + self.innospectra, b"\0")),
            (_READ, 0x02, 0x37): ("", lambda: struct.pack("<I", math.ceil(1000 * self._scan_seconds()))),
            (_READ, model[0], model[1]): ("", lambda: model[2].ljust(16, b"\0")),
            (_READ, 0x03, 0x00): ("", lambda: self._sensor(2450, 2980)),
            (_READ, 0x03, 0x02): ("", lambda: self._sensor(3050, 3500)),
            (_READ, 0x03, 0x0A): ("", lambda: struct.pack("<I", 395)),
            (_WRITE, 0x03, 0x0E): ("?", lambda on: setattr(self, "hibernates", on)),
            (_READ, 0x04, 0x03): ("", lambda: struct.pack("<I", 0x01 if self._scan_ends is None else 0x03)),
            (_READ, 0x04, 0x04): ("", lambda: struct.pack("<IB15x", self.errors, self._scan_code)),
            (_WRITE, 0x04, 0x05): ("", self._clear_errors),
            (_WRITE, 0x04, 0x0C): ("?B", self._set_gain),
        }

    def _select_file(self, kind: int) -> bytes:
        self._unsent = self.optics.factory_reference if kind == 2 else self._files.get(kind, b"")
        return struct.pack("<I", len(self._unsent)) if self._unsent else b""

    def _next_chunk(self, size: int) -> bytes:
        chunk, self._unsent = self._unsent[:size], self._unsent[size:]
        return chunk

    def _power(self, controller: int, lamp: int) -> None:
        self.lamp_on = bool(controller and lamp)
        if not controller and self._scan_ends is not None:
            # The scan waits for the mirror controller's triggers, and has no timeout.
            self._scan_ends = math.inf

    def _versions(self) -> bytes:
        if not self._told_versions:
            self._told_versions = True
            self._power(0, 0)
        version = int.from_bytes((2, 4, 10) if self.innospectra else self.ti_version)
        return struct.pack("<7I", version, 0, 0, 0x020003, 1, 2, 1)

    def _calibration(self) -> bytes:
        return tpl.CALIBRATION.pack(0, 0, 0, *self.optics.calibration).ljust(144, b"\xa5")

    def _sensor(self, *readings: int) -> bytes:
        return struct.pack("<2i", *readings) if self.sensors_work else struct.pack("<i", -1)

    def _clear_errors(self) -> None:
        self._scan_code = self.errors = 0

    def _set_repeats(self, repeats: int) -> None:
        _require(repeats > 0)
        self._repeats = repeats

    def _set_gain(self, fixed: bool, gain: int) -> None:
        _require(self.innospectra or self.ti_version >= (2, 0, 2))
        automatic = (fixed, gain) == ((True, 0) if self.innospectra else (False, 1))
        _require(automatic or (fixed and gain in GAINS))
        self._gain = None if automatic else gain

    def _stored_blob(self, index: int) -> bytes:
        blob = self.stored[index].blob()
        return struct.pack("<I", len(blob)) + blob

    def _activate(self, index: int) -> bytes:
        reply = self._apply(self.stored[index].blob())
        self.active = index
        return reply

    def _apply(self, blob: bytes) -> bytes:
        self._configuration = None
        try:
            configuration = Configuration.parse(blob)
            patterns = self._patterns(configuration)
        except DataError as error:
            raise _RefusalError from error
        _require(patterns <= MAX_PATTERNS)
        self.eeprom_writes += 1
        self._configuration, self._repeats = configuration, configuration.repeats
        self._index += not configuration.is_plain
        return struct.pack("<i", patterns)

    def _patterns(self, configuration: Configuration) -> int:
        return sum(layout.patterns for layout in self.optics.layouts(configuration))

    def _scan_seconds(self) -> float:
        """TI's estimate."""
        patterns = self._patterns(self._configuration) if self._configuration else 0
        frames = (patterns // 24 + 4) * self._repeats + (patterns + patterns // 24) // 24 + 4
        return (1.175 + frames / 60) / self.speed

    def _start_scan(self, _save_to_card: int) -> None:
        _require(self._scan_ends is None)
        self._scan_fault = self.faults.for_scan()
        endless = self._scan_fault is ScanFault.ENDLESS
        self._scan_ends = math.inf if endless else time.monotonic() + self._scan_seconds()
        self.lamp_on |= self.scan_switches_lamp

    def _finish_scan(self) -> None:
        self._scan_ends = None
        self._index += 1
        if self._configuration is None or self._scan_fault is ScanFault.FAILED or not self.lamp_on:
            self._fail(_BAD_READING if self._configuration else _BAD_CONFIGURATION)
        elif self._scan_fault is None:
            configuration = replace(self._configuration, repeats=self._repeats)
            raw = self.optics.expose(configuration, self._repeats, self._gain, self._index)
            if raw.adc.max() >= FULL_SCALE and not self.innospectra:
                self._fail(_BAD_READING)
            sums = (raw.adc * self._repeats).astype(np.int32)  # it wraps, as the firmware's does
            self._hold(replace(raw, adc=(sums / self._repeats).astype(np.int64)))
            self.lamp_on = not self.scan_switches_lamp
        elif self._scan_fault is ScanFault.STALE_WITH_NEW_INDEX and self._last:
            self._hold(replace(self._last, head=self._last.head._replace(scan_index=self._index)))

    def _fail(self, code: int) -> None:
        self.errors |= _SCAN_ERROR
        self._scan_code = code

    def _hold(self, raw: RawScan) -> None:
        self._last, self._files[0] = raw, self.optics.blob(raw)


def _require(condition: bool) -> None:
    if not condition:
        raise _RefusalError
