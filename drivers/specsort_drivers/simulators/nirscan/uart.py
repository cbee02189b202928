"""A simulated unit behind a pseudo-terminal. POSIX only."""

import os
import select
import threading
import tty
from pathlib import Path
from typing import Self

from specsort_drivers.simulators.nirscan.faults import WireFault
from specsort_drivers.simulators.nirscan.firmware import ERROR, UART_ERROR, Answer, Firmware
from specsort_drivers.simulators.nirscan.wire import Wire, reply_message

# A real unit allows 1 ms, which a pseudo-terminal on a busy machine cannot keep to.
_LONGEST_GAP = 0.02


class PseudoTerminal(Wire):
    """`port` is a link that leads to the unit while it is plugged in, like those in /dev/serial/by-id."""

    uart = True

    def __init__(self, firmware: Firmware, port: Path) -> None:
        super().__init__(firmware)
        self.port = port
        self._unplugged = threading.Event()
        self._last_length = 0

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self.unplug()

    def unplug(self) -> None:
        self._unplugged.set()
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def plug_in(self) -> None:
        self.unplug()
        self.firmware.restart()
        self._start()

    def pieces(self, request: bytes, answer: Answer) -> list[bytes]:
        body = request[4:6] + answer.data
        self._last_length = len(body)
        return [_frame(reply_message(request, answer.status, body))]

    def _start(self) -> None:
        ours, theirs = os.openpty()
        tty.setraw(theirs)
        self.port.symlink_to(os.ttyname(theirs))
        self._unplugged.clear()
        self._thread = threading.Thread(target=self._serve, args=(ours, theirs), daemon=True)
        self._thread.start()

    def _serve(self, ours: int, theirs: int) -> None:
        received = b""
        try:
            while not self._unplugged.is_set():
                if select.select([ours], [], [], _LONGEST_GAP)[0]:
                    received += os.read(ours, 4096)
                elif received:
                    received = b""
                    os.write(ours, self._complaint(bytes(2), b""))
                while len(received) >= (size := 16 + int.from_bytes(received[10:12], "little")):
                    os.write(ours, self._reply(received[:size]))
                    received = received[size:]
        finally:
            self.port.unlink()
            os.close(ours)
            os.close(theirs)

    def _reply(self, frame: bytes) -> bytes:
        if self.firmware.uart_is_deaf:
            return b""
        request, fault = frame[8:-4], self.firmware.faults.for_request()
        if frame != _frame(request) or len(request) < 6 or fault is WireFault.DAMAGED_REQUEST:
            # The firmware sends back its buffer, which holds the request, at the length of its last reply.
            return self._complaint(request, frame[12:].ljust(512, b"\0")[: self._last_length])
        return b"".join(self.respond(request, fault))

    def _complaint(self, request: bytes, body: bytes) -> bytes:
        self.firmware.errors |= UART_ERROR
        return _frame(reply_message(request, ERROR, body))


def _frame(message: bytes) -> bytes:
    return b"ABCD" + sum(message).to_bytes(4, "little") + message + b"DCBA"
