"""USB through pyusb, for Linux."""

import errno
from contextlib import suppress

import usb.core
import usb.util
from usb.backend import IBackend

from specsort_drivers.nirscan.errors import LinkError
from specsort_drivers.nirscan.transports import PRODUCT_ID, VENDOR_ID, milliseconds, reporting_loss

_INTERFACE = 0
_WRITE_TIMEOUT_MS = 5000
_CURES: dict[int | None, str] = {
    errno.EACCES: "Allow access with `specsort doctor --udev-rule | sudo tee "
    "/etc/udev/rules.d/60-specsort-nirscan.rules`, then plug the device in again.",
    errno.EBUSY: "Another program is using it; stop that one, or scan through the running service.",
}


class LibusbTransport:
    is_uart = False

    def __init__(self, device: usb.core.Device) -> None:
        self.name = f"USB bus {device.bus} device {device.address}"
        self._device = device
        self._detached = False

    def open(self) -> None:
        try:
            self._claim()
        except usb.core.USBError as error:
            self.close()
            cure = _CURES.get(error.errno, "Plug it in again.")
            raise LinkError(
                f"The NIRscan on {self.name} cannot be opened ({error.strerror}). {cure}"
            ) from error

    def write(self, data: bytes) -> None:
        with reporting_loss(self.name):
            self._device.write(self._out, data, _WRITE_TIMEOUT_MS)

    def read(self, size: int, timeout: float) -> bytes:
        with reporting_loss(self.name), suppress(usb.core.USBTimeoutError):
            return bytes(self._device.read(self._in, size, milliseconds(timeout)))
        return b""

    def close(self) -> None:
        with suppress(usb.core.USBError):
            usb.util.release_interface(self._device, _INTERFACE)
            if self._detached:
                self._device.attach_kernel_driver(_INTERFACE)
        self._detached = False
        usb.util.dispose_resources(self._device)

    def _claim(self) -> None:
        # The kernel's HID driver has configured the device, and holds it. Windows has no such call.
        with suppress(NotImplementedError):
            if self._device.is_kernel_driver_active(_INTERFACE):
                self._device.detach_kernel_driver(_INTERFACE)
                self._detached = True
        try:
            configuration = self._device.get_active_configuration()
        except usb.core.USBError:
            self._device.set_configuration()
            configuration = self._device.get_active_configuration()
        usb.util.claim_interface(self._device, _INTERFACE)
        # InnoSpectra's endpoint numbers are not documented. The IN address has the top bit set.
        self._out, *_, self._in = sorted(each.bEndpointAddress for each in configuration[_INTERFACE, 0])


def find(backend: IBackend | None = None) -> list[LibusbTransport]:
    try:
        devices = usb.core.find(find_all=True, backend=backend, idVendor=VENDOR_ID, idProduct=PRODUCT_ID)
        return [LibusbTransport(device) for device in devices]
    except (usb.core.NoBackendError, usb.core.USBError) as error:
        raise LinkError(
            f"USB is not available ({error}). Install libusb (`sudo apt install libusb-1.0-0`); "
            "in a container, also pass /dev/bus/usb through."
        ) from error
