"""Messages as USB reports and as UART frames."""

import struct
import time
from enum import IntEnum
from typing import NamedTuple, Protocol

from specsort_drivers.nirscan.commands import Command
from specsort_drivers.nirscan.errors import LostReplyError
from specsort_drivers.nirscan.transports import REPORT_SIZE, Transport

_HEADER = struct.Struct("<BBH")
_LONGEST_MESSAGE = 512
_STATUS_BITS = 0x30
_START, _END = b"ABCD", b"DCBA"


class Status(IntEnum):
    OK = 0x00
    ERROR = 0x10
    BUSY = 0x20


class Reply(NamedTuple):
    status: int
    data: bytes


class Request(NamedTuple):
    command: Command
    sequence: int
    arguments: tuple[int | bytes, ...]

    def message(self) -> bytes:
        body = self.command.address + self.command.arguments.pack(*self.arguments)
        return _HEADER.pack(self.command.flags, self.sequence, len(body)) + body

    def is_answered_by(self, flags: int, sequence: int) -> bool:
        return (flags & ~_STATUS_BITS, sequence) == (self.command.flags, self.sequence)


class Framing(Protocol):
    def send(self, request: Request) -> None: ...

    def receive(self, request: Request, deadline: float) -> Reply | None:
        """The next message, or None if it answers an earlier request."""


class UsbFraming:
    """A message is cut into 64-byte reports, of which only the first has a header."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def send(self, request: Request) -> None:
        message = request.message()
        for start in range(0, len(message), REPORT_SIZE):
            self._transport.write(message[start : start + REPORT_SIZE].ljust(REPORT_SIZE, b"\0"))

    def receive(self, request: Request, deadline: float) -> Reply | None:
        message = _read(self._transport, REPORT_SIZE, deadline)
        flags, sequence, length = _header(message)
        while len(message) < _HEADER.size + length:
            message += _read(self._transport, REPORT_SIZE, deadline)
        if not request.is_answered_by(flags, sequence):
            return None
        return Reply(flags & _STATUS_BITS, message[_HEADER.size :][:length])


class UartFraming:
    """A message travels between two markers, after its checksum, and a reply repeats the command."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def send(self, request: Request) -> None:
        # One write: the device drops a frame that has a gap of over 1 ms.
        message = request.message()
        self._transport.write(_START + _checksum(message) + message + _END)

    def receive(self, request: Request, deadline: float) -> Reply | None:
        opening = _read(self._transport, 12, deadline)
        if not opening.startswith(_START):
            raise LostReplyError("its reply had no start marker")
        flags, sequence, length = _header(opening[8:])
        rest = _read(self._transport, length + len(_END), deadline)
        if not rest.endswith(_END) or _checksum(opening[8:] + rest[:length]) != opening[4:8]:
            raise LostReplyError("its reply had a bad checksum")
        status, echo = flags & _STATUS_BITS, rest[:length][:2]
        # The error for a damaged frame may repeat any part of it, or nothing.
        is_ours = request.is_answered_by(flags, sequence) and (
            echo == request.command.address or status == Status.BUSY
        )
        return Reply(status, rest[2:length]) if is_ours or status == Status.ERROR else None


def _checksum(message: bytes) -> bytes:
    return sum(message).to_bytes(4, "little")


def _header(message: bytes) -> tuple[int, int, int]:
    flags, sequence, length = _HEADER.unpack_from(message)
    if length > _LONGEST_MESSAGE:
        raise LostReplyError("its reply was garbled")
    return flags, sequence, length


def _read(transport: Transport, size: int, deadline: float) -> bytes:
    remaining = deadline - time.monotonic()
    data = transport.read(size, remaining) if remaining > 0 else b""
    if len(data) < size:
        raise LostReplyError("its reply was cut short" if data else "no complete reply came in time")
    return data
