"""The UART, through pyserial."""

import errno
from contextlib import suppress

import serial

from specsort_drivers.nirscan.errors import LinkError
from specsort_drivers.nirscan.transports import reporting_loss

_CURES: dict[int | None, str] = {
    errno.ENOENT: "Plug the adapter in, or correct the port's name.",
    errno.EACCES: "Join the port's group (`sudo usermod -aG dialout $USER`) and log in again.",
}


class UartTransport:
    is_uart = True

    def __init__(self, port: str) -> None:
        self.name = port
        self._port = serial.Serial(baudrate=115_200, write_timeout=5, exclusive=True)
        self._port.port = port

    def open(self) -> None:
        try:
            self._port.open()
        except OSError as error:
            cure = _CURES.get(error.errno, "Check the port's name, and that no other program is using it.")
            raise LinkError(f"{self.name} cannot be opened ({error.strerror or error}). {cure}") from error

    def write(self, data: bytes) -> None:
        with reporting_loss(self.name):
            self._port.write(data)

    def read(self, size: int, timeout: float) -> bytes:
        with reporting_loss(self.name):
            self._port.timeout = timeout
            return self._port.read(size)

    def close(self) -> None:
        with suppress(OSError):
            self._port.close()
