"""Transports move bytes, and turn their library's errors into ones that say what to do."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from specsort_drivers.nirscan.errors import LinkError

VENDOR_ID = 0x0451
PRODUCT_ID = 0x4200
REPORT_SIZE = 64


class Transport(Protocol):
    """The way to one device. It is made closed, so that devices can be listed without touching them."""

    name: str
    is_uart: bool

    def open(self) -> None: ...

    def write(self, data: bytes) -> None: ...

    def read(self, size: int, timeout: float) -> bytes:
        """One USB report, or `size` bytes from the UART; fewer or none once `timeout` seconds have passed."""

    def close(self) -> None:
        """Never fails, even after an unplug."""


@contextmanager
def reporting_loss(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LinkError(f"The NIRscan on {name} was disconnected ({error}). Plug it in again.") from error


def milliseconds(seconds: float) -> int:
    """At least 1, because libusb and hidapi take 0 to mean no limit."""
    return max(1, round(seconds * 1000))
