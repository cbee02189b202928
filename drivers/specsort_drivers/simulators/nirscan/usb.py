"""A pyusb backend with simulated units on its bus."""

import errno
import os
from array import array
from queue import Empty, SimpleQueue
from types import SimpleNamespace
from typing import Any

from usb.backend import IBackend
from usb.core import USBError, USBTimeoutError

from specsort_drivers.simulators.nirscan.firmware import Answer, Firmware
from specsort_drivers.simulators.nirscan.wire import Wire, reply_message

_REPORT = 64
_ENDPOINTS = (0x81, 0x01)


class UsbSocket(Wire):
    """A unit on the bus. Clearing `permitted` is like having no udev rule."""

    uart = False
    connection: object | None
    _request: bytes

    def __init__(self, firmware: Firmware) -> None:
        super().__init__(firmware)
        self.permitted = True
        self._reset()

    def unplug(self) -> None:
        self.connection = None

    def plug_in(self) -> None:
        self.firmware.restart()
        self._reset()

    def pieces(self, request: bytes, answer: Answer) -> list[bytes]:
        message = reply_message(request, *answer)
        return [message[at : at + _REPORT].ljust(_REPORT, b"\xee") for at in range(0, len(message), _REPORT)]

    def receive(self, report: bytes) -> None:
        self._request += report
        size = 4 + int.from_bytes(self._request[2:4], "little")
        if len(self._request) >= size:
            request, self._request = self._request[:size], b""
            if 6 <= size <= 516 and not request[0] & 0x3C:
                for piece in self.respond(request, self.firmware.faults.for_request()):
                    self.reports.put(piece)

    def _reset(self) -> None:
        self.connection = object()
        self.kernel_driver_attached = True
        self.claimed_by: object | None = None
        self.reports: SimpleQueue[bytes] = SimpleQueue()
        self._request = b""


class _Handle:
    """As with real USB, a handle from before an unplug stays dead."""

    def __init__(self, socket: UsbSocket) -> None:
        self._socket = socket
        self._connection = socket.connection

    @property
    def socket(self) -> UsbSocket:
        if self._connection is None or self._socket.connection is not self._connection:
            raise _error(errno.ENODEV)
        return self._socket


class _Descriptor(SimpleNamespace):
    def __getattr__(self, _: str) -> Any:
        return 0


class UsbBackend(IBackend):  # type: ignore[misc]
    """Pass it to `transports.libusb.find`. It needs no libusb, so it runs on any system."""

    def __init__(self, *units: Firmware) -> None:
        super().__init__()
        self.sockets = [UsbSocket(firmware) for firmware in units]

    def enumerate_devices(self) -> list[UsbSocket]:
        return [socket for socket in self.sockets if socket.connection]

    def get_device_descriptor(self, socket: UsbSocket) -> _Descriptor:
        address = self.sockets.index(socket) + 1
        return _Descriptor(idVendor=0x0451, idProduct=0x4200, bNumConfigurations=1, bus=1, address=address)

    def get_configuration_descriptor(self, socket: UsbSocket, configuration: int) -> _Descriptor:
        return _Descriptor(bConfigurationValue=1, bNumInterfaces=1)

    def get_interface_descriptor(self, socket: UsbSocket, number: int, alternate: int, _: int) -> _Descriptor:
        if number or alternate:
            raise IndexError(number)
        return _Descriptor(bInterfaceClass=3, bNumEndpoints=len(_ENDPOINTS))

    def get_endpoint_descriptor(self, socket: UsbSocket, index: int, *_: int) -> _Descriptor:
        return _Descriptor(bEndpointAddress=_ENDPOINTS[index], bmAttributes=3, wMaxPacketSize=_REPORT)

    def open_device(self, socket: UsbSocket) -> _Handle:
        if not socket.permitted:
            raise _error(errno.EACCES)
        return _Handle(socket)

    def close_device(self, handle: _Handle) -> None:
        pass

    def get_configuration(self, handle: _Handle) -> int:
        return 1

    def is_kernel_driver_active(self, handle: _Handle, interface: int) -> bool:
        return handle.socket.kernel_driver_attached

    def detach_kernel_driver(self, handle: _Handle, interface: int) -> None:
        handle.socket.kernel_driver_attached = False

    def attach_kernel_driver(self, handle: _Handle, interface: int) -> None:
        handle.socket.kernel_driver_attached = True

    def claim_interface(self, handle: _Handle, interface: int) -> None:
        if handle.socket.kernel_driver_attached or handle.socket.claimed_by:
            raise _error(errno.EBUSY)
        handle.socket.claimed_by = handle

    def release_interface(self, handle: _Handle, interface: int) -> None:
        handle.socket.claimed_by = None

    def intr_write(self, handle: _Handle, endpoint: int, interface: int, data: "array[int]", _: int) -> int:
        if endpoint != _ENDPOINTS[1] or len(data) != _REPORT:
            raise _error(errno.EPIPE)
        handle.socket.receive(data.tobytes())
        return len(data)

    def intr_read(self, handle: _Handle, endpoint: int, interface: int, buffer: "array[int]", ms: int) -> int:
        try:
            report = handle.socket.reports.get(timeout=ms / 1000)
        except Empty:
            raise USBTimeoutError("Operation timed out", errno=errno.ETIMEDOUT) from None
        buffer[: len(report)] = array("B", report)
        return len(report)


def _error(number: int) -> USBError:
    return USBError(os.strerror(number), errno=number)
