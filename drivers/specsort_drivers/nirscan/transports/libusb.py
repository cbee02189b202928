"""USB through pyusb, for Linux."""

import errno
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import usb.core
import usb.util
from usb.backend import IBackend, libusb1

from specsort_drivers.nirscan.errors import LinkError
from specsort_drivers.nirscan.transports import PRODUCT_ID, VENDOR_ID, milliseconds, reporting_loss

_INTERFACE = 0
_WRITE_TIMEOUT_MS = 5000
_CURES: dict[int | None, str] = {
    errno.EACCES: "Allow access with `specsort doctor --udev-rule | sudo tee "
    "/etc/udev/rules.d/60-specsort-nirscan.rules`, then plug the device in again.",
    errno.EBUSY: "Another program is using it; stop that one, or scan through the running service.",
}


class Context(libusb1._LibUSB):  # type: ignore[misc]
    """A libusb context that has just looked at the bus.

    pyusb shares one for the life of the process. It hears of new devices only from udev, which does not
    reach into a container.
    """

    def __init__(self) -> None:
        self._devices: list[Any] = []
        if (shared := libusb1.get_backend()) is None:
            raise usb.core.NoBackendError("libusb did not load")
        super().__init__(shared.lib)

    def enumerate_devices(self) -> list[Any]:
        self._devices = list(super().enumerate_devices())
        return self._devices

    def _finalize_object(self) -> None:
        # Letting go of a device after its context would touch freed memory.
        for device in self._devices:
            device.finalize()
        super()._finalize_object()


class LibusbTransport:
    is_uart = False

    def __init__(self, bus: int, address: int, backend: IBackend | None = None) -> None:
        self.name = f"USB bus {bus} device {address}"
        self._place, self._backend = (bus, address), backend
        self._held = ExitStack()
        self._device: usb.core.Device | None = None

    def open(self) -> None:
        try:
            devices = self._held.enter_context(_units(self._backend))
            self._device = next((each for each in devices if (each.bus, each.address) == self._place), None)
            self._claim(self._opened())
        except usb.core.USBError as error:
            self.close()
            cure = _CURES.get(error.errno, "Plug it in again.")
            raise LinkError(
                f"The NIRscan on {self.name} cannot be opened ({error.strerror}). {cure}"
            ) from error

    def write(self, data: bytes) -> None:
        with reporting_loss(self.name):
            self._opened().write(self._out, data, _WRITE_TIMEOUT_MS)

    def read(self, size: int, timeout: float) -> bytes:
        with reporting_loss(self.name), suppress(usb.core.USBTimeoutError):
            return bytes(self._opened().read(self._in, size, milliseconds(timeout)))
        return b""

    def close(self) -> None:
        self._device = None
        with suppress(usb.core.USBError):
            self._held.close()

    def _opened(self) -> usb.core.Device:
        if self._device is None:
            raise usb.core.USBError(os.strerror(errno.ENODEV), errno=errno.ENODEV)
        return self._device

    def _claim(self, device: usb.core.Device) -> None:
        self._held.callback(usb.util.dispose_resources, device)
        # The kernel's HID driver has configured the device, and holds it. Windows has no such call.
        with suppress(NotImplementedError):
            if device.is_kernel_driver_active(_INTERFACE):
                device.detach_kernel_driver(_INTERFACE)
                self._held.callback(device.attach_kernel_driver, _INTERFACE)
        try:
            configuration = device.get_active_configuration()
        except usb.core.USBError:
            device.set_configuration()
            configuration = device.get_active_configuration()
        usb.util.claim_interface(device, _INTERFACE)
        self._held.callback(usb.util.release_interface, device, _INTERFACE)
        # InnoSpectra's endpoint numbers are not documented. The IN address has the top bit set.
        self._out, *_, self._in = sorted(each.bEndpointAddress for each in configuration[_INTERFACE, 0])


def find(backend: IBackend | None = None) -> list[LibusbTransport]:
    try:
        with _units(backend) as devices:
            return [LibusbTransport(device.bus, device.address, backend) for device in devices]
    except (usb.core.NoBackendError, usb.core.USBError) as error:
        raise LinkError(
            f"USB is not available ({error}). Install libusb (`sudo apt install libusb-1.0-0`); "
            "in a container, also pass /dev/bus/usb through."
        ) from error


@contextmanager
def _units(backend: IBackend | None) -> Iterator[list[usb.core.Device]]:
    """The NIRscans on the bus now. The collector cannot be left to free a context: it leaks in a cycle."""
    context = backend or Context()
    try:
        yield list(usb.core.find(find_all=True, backend=context, idVendor=VENDOR_ID, idProduct=PRODUCT_ID))
    finally:
        if backend is None:
            context.finalize()
