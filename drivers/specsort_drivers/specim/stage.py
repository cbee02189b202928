"""A translation stage on a serial port, spoken to in MDrive MCode, and a scan in step with it."""

import time
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import dataclass

import serial

from specsort_drivers.specim.frames import Block, FrameSource
from specsort_models.errors import InstrumentError

_REPLY_SECONDS = 2.0
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class StageSettings:
    """A scan goes from `start_mm` to `end_mm`, at the speed that makes pixels square."""

    port: str
    steps_per_mm: float
    field_width_mm: float
    end_mm: float
    start_mm: float = 0.0
    travel_mm_per_s: float = 20.0
    baud: int = 9600

    def __post_init__(self) -> None:
        if min(self.steps_per_mm, self.field_width_mm, self.travel_mm_per_s) <= 0:
            raise ValueError("steps_per_mm, field_width_mm and travel_mm_per_s must be above zero")


class Stage:
    def __init__(self, settings: StageSettings) -> None:
        self._settings = settings
        try:
            self._port = serial.Serial(
                settings.port, settings.baud, timeout=_REPLY_SECONDS, write_timeout=_REPLY_SECONDS
            )
        except (OSError, ValueError) as error:
            raise InstrumentError(f"The stage's port cannot be opened: {error}") from error
        self._exchange("EM=2")

    @property
    def position_mm(self) -> float:
        return self._ask("P") / self._settings.steps_per_mm

    @property
    def moving(self) -> bool:
        return bool(self._ask("MV"))

    def move_to(self, position_mm: float, mm_per_s: float) -> None:
        """Start a move and return at once."""
        self._exchange(f"VM {max(round(mm_per_s * self._settings.steps_per_mm), 1)}")
        self._exchange(f"MA {round(position_mm * self._settings.steps_per_mm)}")

    def stop(self) -> None:
        # Escape is MCode's stop; a Specim scanner is known to be sent E.
        self._exchange("\x1b")
        self._exchange("E")

    def close(self) -> None:
        self._port.close()

    def scan(self, camera: FrameSource) -> Generator[Block]:
        """Go to the start, then yield the camera's lines to the end. The stage stops if the reader does."""
        settings, info = self._settings, camera.info
        if not info.rate:
            raise InstrumentError("A stage scan needs a camera that runs at a set rate.")
        try:
            for _ in self._travel(settings.start_mm, settings.travel_mm_per_s):
                time.sleep(_POLL_SECONDS / 4)
                yield Block(info.empty())
            with closing(camera.blocks()) as blocks:
                # The camera is streaming before the stage moves, so the sample's first edge is not missed.
                yield next(blocks)
                for _ in self._travel(settings.end_mm, info.rate * settings.field_width_mm / info.columns):
                    yield next(blocks)
        except BaseException:
            with suppress(InstrumentError):
                self.stop()
            raise

    def _travel(self, target_mm: float, mm_per_s: float) -> Generator[None]:
        deadline = time.monotonic() + 2 * abs(target_mm - self.position_mm) / mm_per_s + 10
        self.move_to(target_mm, mm_per_s)
        while True:
            asked = time.monotonic()
            while time.monotonic() - asked < _POLL_SECONDS:
                yield
            if not self.moving:
                break
            if asked > deadline:
                raise InstrumentError(f"The stage is taking too long to reach {target_mm:g} mm.")
        if abs((reached := self.position_mm) - target_mm) * self._settings.steps_per_mm > 1:
            raise InstrumentError(f"The stage stopped at {reached:g} mm on its way to {target_mm:g} mm.")

    def _ask(self, variable: str) -> int:
        reply = self._exchange(f"PR {variable}", answered=True)
        try:
            return int(reply)
        except ValueError:
            raise InstrumentError(
                f"The stage on {self._settings.port} answered {reply[:40]!r} to PR {variable}."
                if reply
                else f"The stage on {self._settings.port} does not answer. Check its power and baud rate."
            ) from None

    def _exchange(self, command: str, *, answered: bool = False) -> bytes:
        try:
            self._port.read(self._port.in_waiting)
            self._port.write(command.encode() + b"\r")
            # Blank lines, prompts and the echo of the command that turned echo off may come first.
            for _ in range(8 if answered else 0):
                line = self._port.read_until(b"\n", 80)
                if not line or ((reply := line.strip(b"\r\n >?#")) and reply != b"EM=2"):
                    return line and reply
        except OSError as error:
            raise InstrumentError(f"The stage's port failed: {error}") from error
        return b""
