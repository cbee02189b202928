"""USB through the system's HID driver, for Windows and macOS, where pyusb cannot take the device over."""

import hid

from specsort_drivers.nirscan.errors import LinkError
from specsort_drivers.nirscan.transports import PRODUCT_ID, VENDOR_ID, milliseconds, reporting_loss

# Windows lets a device be opened twice, and one instrument's search would then disturb another's scan.
_owners: dict[bytes, "HidTransport"] = {}


class HidTransport:
    is_uart = False

    def __init__(self, path: bytes) -> None:
        self.name = f"HID {path.decode(errors='replace')}"
        self._path = path
        self._device = hid.device()

    def open(self) -> None:
        try:
            if _owners.setdefault(self._path, self) is not self:
                raise OSError("in use")
            self._device.open_path(self._path)
        except OSError as error:
            self.close()
            raise LinkError(
                f"The NIRscan on {self.name} cannot be opened ({error}). "
                "Close the vendor's GUI and any other program that uses it."
            ) from error

    def write(self, data: bytes) -> None:
        with reporting_loss(self.name):
            # The zero stands in for a report ID and never reaches the wire.
            if self._device.write(b"\0" + data) < 0:
                raise OSError("write error")

    def read(self, size: int, timeout: float) -> bytes:
        with reporting_loss(self.name):
            return bytes(self._device.read(size, milliseconds(timeout)))

    def close(self) -> None:
        self._device.close()
        if _owners.get(self._path) is self:
            del _owners[self._path]


def find() -> list[HidTransport]:
    return [HidTransport(device["path"]) for device in hid.enumerate(VENDOR_ID, PRODUCT_ID)]
