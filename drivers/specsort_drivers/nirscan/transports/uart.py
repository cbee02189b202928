"""The UART, through pyserial."""

import errno
import os
import time
from contextlib import suppress

import serial

from specsort_drivers.nirscan.errors import LinkError
from specsort_drivers.nirscan.transports import reporting_loss

# Changing pyserial's timeout sets the whole port up again, so reads wait in short, equal steps.
_WAIT_SECONDS = 0.02
_CURES: dict[int | None, str] = {
    errno.ENOENT: "Plug the adapter in, or correct the port's name.",
    errno.EAGAIN: "Another program is using it; stop that one, or scan through the running service.",
    errno.EACCES: "Join the port's group (`sudo usermod -aG dialout $USER`) and log in again.",
}


class UartTransport:
    is_uart = True

    def __init__(self, port: str) -> None:
        self.name = port
        self._port = serial.Serial(baudrate=115_200, timeout=_WAIT_SECONDS, write_timeout=5, exclusive=True)
        self._port.port = port

    def open(self) -> None:
        try:
            self._port.open()
        except OSError as error:
            cure = _CURES.get(error.errno, "Check the port's name, and that no other program is using it.")
            cause = os.strerror(error.errno) if error.errno else error
            raise LinkError(f"{self.name} cannot be opened ({cause}). {cure}") from error

    def write(self, data: bytes) -> None:
        with reporting_loss(self.name):
            self._port.write(data)

    def read(self, size: int, timeout: float) -> bytes:
        data, deadline = b"", time.monotonic() + timeout
        with reporting_loss(self.name):
            while True:
                data += self._port.read(size - len(data))
                if len(data) == size or time.monotonic() >= deadline:
                    return data

    def close(self) -> None:
        with suppress(OSError):
            self._port.close()
