"""What the firmware's USB and UART ends share: a request's bytes in, a reply's bytes out, faults between."""

import struct
from abc import ABC, abstractmethod

from specsort_drivers.simulators.nirscan.faults import WireFault
from specsort_drivers.simulators.nirscan.firmware import BUSY, Answer, Firmware


class Wire(ABC):
    uart: bool

    def __init__(self, firmware: Firmware) -> None:
        self.firmware = firmware
        self._late: list[bytes] = []

    @abstractmethod
    def unplug(self) -> None: ...

    @abstractmethod
    def pieces(self, request: bytes, answer: Answer) -> list[bytes]:
        """The reply as it goes over the wire."""

    def respond(self, request: bytes, fault: WireFault | None) -> list[bytes]:
        if fault is WireFault.UNPLUG:
            self.unplug()
            return []
        answer = Answer(BUSY) if fault is WireFault.BUSY else self.firmware.answer(request, uart=self.uart)
        reply, late, self._late = self.pieces(request, answer), self._late, []
        match fault:
            case WireFault.LATE_REPLY:
                self._late, reply = reply, []
            case WireFault.NO_REPLY:
                reply = []
            case WireFault.SHORT_READ:
                middle = len(reply) // 2
                reply[middle] = reply[middle][: len(reply[middle]) // 2]
            case WireFault.BAD_CHECKSUM:
                damaged = bytearray(reply[0])
                damaged[-5 if self.uart else 3] ^= 0x44
                reply[0] = bytes(damaged)
        return late + reply


def reply_message(request: bytes, status: int, body: bytes) -> bytes:
    return struct.pack("<BBH", request[0] | status, request[1], len(body)) + body
