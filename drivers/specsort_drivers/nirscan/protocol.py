"""One request and its reply at a time, tried again wherever that is safe."""

import itertools
import time
from collections.abc import Iterator
from typing import Any

from specsort_drivers.nirscan.commands import Command, File
from specsort_drivers.nirscan.errors import LinkError, LostReplyError, RefusedError
from specsort_drivers.nirscan.framing import Framing, Reply, Request, Status, UartFraming, UsbFraming
from specsort_drivers.nirscan.transports import REPORT_SIZE, Transport
from specsort_models.errors import InstrumentError

TIMEOUT = 5.0
_ATTEMPTS = 3
_PAUSE = 0.02
_LARGEST_FILE = 2**14


class Link:
    """A conversation with one device. `timeout` is the longest wait for one reply, in seconds."""

    def __init__(self, transport: Transport, timeout: float = TIMEOUT) -> None:
        self.transport = transport
        self.timeout = timeout
        self.sequence: Iterator[int] = itertools.cycle(range(256))
        self._framing: Framing = UartFraming(transport) if transport.is_uart else UsbFraming(transport)

    def send(self, command: Command, *arguments: int | bytes) -> bytes:
        """Run a command and return its reply's data."""
        if not isinstance(command, Command):
            raise TypeError(f"{command!r} is not on the list of commands that are safe to send.")
        for _ in range(_ATTEMPTS):
            try:
                status, data = self._exchange(command, arguments)
            except LostReplyError as error:
                self.drain()
                failure: InstrumentError = LostReplyError(
                    f"The NIRscan did not answer {command}: {error}. Check the cable and the power."
                )
                if command.repeatable:
                    continue
                break
            if status == Status.OK:
                return data
            if not self.transport.is_uart:
                raise RefusedError(f"The NIRscan refused {command}.")
            # A request that arrived damaged gets the same reply as a refused one. Neither has run.
            failure = RefusedError(
                f"The NIRscan refused {command}, or did not understand it. Check the UART's wiring."
            )
        raise failure

    def ask(self, command: Command, *arguments: int | bytes) -> Any:
        """Run a command and return the first field of its reply."""
        return command.reply.unpack_from(self.send(command, *arguments))[0]

    def read_file(self, file: File, at_least: int = _LARGEST_FILE) -> bytes:
        """A whole file, or enough of its chunks to hold `at_least` bytes. One that is absent is empty."""
        # A chunk cannot be asked for twice, but selecting a file again rewinds it.
        for _ in range(_ATTEMPTS):
            size = int.from_bytes(self.send(Command.SELECT_FILE, file)[:4], "little")
            try:
                return self._chunks(min(size, at_least))[:size]
            except LostReplyError as error:
                failure = error
        raise failure

    def drain(self) -> None:
        """Discard what is waiting: an unread reply blocks the next one."""
        deadline = time.monotonic() + self.timeout
        while self.transport.read(REPORT_SIZE, _PAUSE) and time.monotonic() < deadline:
            pass

    def _chunks(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (chunk := self.send(Command.NEXT_CHUNK)):
                raise LostReplyError(f"The NIRscan stopped after {len(data)} of a file's {size} bytes.")
            data += chunk
        return data

    def _exchange(self, command: Command, arguments: tuple[int | bytes, ...]) -> Reply:
        give_up = time.monotonic() + self.timeout
        while time.monotonic() < give_up:
            request = Request(command, next(self.sequence), arguments)
            self._framing.send(request)
            deadline = time.monotonic() + self.timeout
            while (reply := self._framing.receive(request, deadline)) is None:
                pass
            if reply.status == Status.OK and len(reply.data) < command.reply.size:
                raise LostReplyError("its reply was too short")
            if reply.status != Status.BUSY:
                return reply
            time.sleep(_PAUSE)
        raise LinkError(
            "The NIRscan stays busy: Bluetooth or the UART has control of it. "
            "Disconnect those, then unplug the USB cable and plug it in again."
        )
