"""GigE Vision through the Aravis library. A camera is reached by its address; nothing is broadcast."""

import ctypes
import ctypes.util
import socket
import sys
import time
from contextlib import suppress
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_size_t, c_uint, c_uint64, c_void_p
from functools import cache
from typing import Any

import numpy as np

from specsort_drivers.specim.transport import Arrival, Value
from specsort_models.errors import InstrumentError

_CONTROL_PORT = 3956
_SOCKET_BYTES = 32 << 20


class _GError(ctypes.Structure):
    _fields_ = (("domain", c_uint), ("code", c_int), ("message", c_char_p))


_P, _ERROR = c_void_p, POINTER(POINTER(_GError))
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "g_error_free": (None, _P),
    "g_inet_address_new_from_string": (_P, c_char_p),
    "g_object_set": (None, _P, c_char_p),
    "g_object_unref": (None, _P),
    "arv_gv_device_new": (_P, _P, _P, _ERROR),
    "arv_gv_device_is_controller": (c_int, _P),
    "arv_gv_device_set_stream_options": (None, _P, c_int),
    "arv_device_set_range_check_policy": (None, _P, c_int),
    "arv_device_get_feature": (_P, _P, c_char_p),
    "arv_device_get_float_feature_bounds": (None, _P, c_char_p, _P, _P, _ERROR),
    "arv_device_execute_command": (None, _P, c_char_p, _ERROR),
    "arv_device_create_stream": (_P, _P, _P, _P, _ERROR),
    "arv_gc_feature_node_get_value_as_string": (c_char_p, _P, _ERROR),
    "arv_gc_feature_node_set_value_from_string": (None, _P, c_char_p, _ERROR),
    "arv_stream_push_buffer": (None, _P, _P),
    "arv_stream_timeout_pop_buffer": (_P, _P, c_uint64),
    "arv_buffer_new_allocate": (_P, c_size_t),
    "arv_buffer_get_status": (c_int, _P),
    "arv_buffer_get_frame_id": (c_uint64, _P),
    "arv_buffer_get_system_timestamp": (c_uint64, _P),
    "arv_buffer_get_data": (POINTER(ctypes.c_uint8), _P, _P),
}


@cache
def library() -> ctypes.CDLL:
    """Aravis, through which the GLib that it links to is reached too."""
    if sys.platform == "win32":  # a DLL does not pass on the functions of those that it links to
        raise InstrumentError(
            "specsort cannot drive a GigE camera on Windows. Use a Linux box, or record with Lumo into a "
            'folder that an instrument of kind = "specim-folder" follows.'
        )
    try:
        aravis = ctypes.CDLL(ctypes.util.find_library("aravis-0.8") or "libaravis-0.8.so.0")
    except OSError as error:
        raise InstrumentError(
            "A GigE camera needs the Aravis 0.8 library; on Debian or Ubuntu: apt install libaravis-0.8-0"
        ) from error
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(aravis, name)
        function.restype, function.argtypes = result, arguments
    return aravis


class AravisTransport:
    def __init__(self, address: str) -> None:
        self._arv, self._address = library(), address
        self._stream = self._held = None
        ends = [self._arv.g_inet_address_new_from_string(end.encode()) for end in _route_to(address)]
        try:
            self._device = self._call("does not answer", self._arv.arv_gv_device_new, *ends)
        finally:
            for end in ends:
                self._arv.g_object_unref(end)
        if not self._arv.arv_gv_device_is_controller(self._device):
            self.close()
            raise InstrumentError(f"The camera at {address} is controlled by another program.")
        self._arv.arv_device_set_range_check_policy(self._device, 1)
        # A raw packet socket would need privileges.
        self._arv.arv_gv_device_set_stream_options(self._device, 1)

    def has(self, feature: str) -> bool:
        return bool(self._arv.arv_device_get_feature(self._device, feature.encode()))

    def get(self, feature: str) -> str:
        read = self._arv.arv_gc_feature_node_get_value_as_string
        return str(
            (self._call(f"did not give {feature}", read, self._node(feature)) or b"").decode("latin-1")
        )

    def set(self, feature: str, value: Value) -> None:
        text = str(value).lower() if isinstance(value, bool) else str(value)
        write = self._arv.arv_gc_feature_node_set_value_from_string
        self._call(f"did not take {feature} = {text}", write, self._node(feature), text.encode())

    def bounds(self, feature: str) -> tuple[float, float]:
        least, most = c_double(), c_double()
        read = self._arv.arv_device_get_float_feature_bounds
        self._call(
            f"gave no range of {feature}", read, self._device, feature.encode(), byref(least), byref(most)
        )
        return least.value, most.value

    def start(self, buffers: int) -> None:
        size = int(self.get("PayloadSize"))
        self._stream = self._call(
            "gave no stream", self._arv.arv_device_create_stream, self._device, None, None
        )
        for name, value in ((b"socket-buffer", 0), (b"socket-buffer-size", _SOCKET_BYTES)):
            self._arv.g_object_set(self._stream, name, c_int(value), None)
        for _ in range(buffers):
            self._arv.arv_stream_push_buffer(self._stream, self._arv.arv_buffer_new_allocate(size))
        self._execute("AcquisitionStart")

    def receive(self, timeout: float) -> Arrival | None:
        self._give_back()
        self._held = self._arv.arv_stream_timeout_pop_buffer(self._stream, int(timeout * 1e6))
        if not self._held:
            return None
        frame_id = self._arv.arv_buffer_get_frame_id(self._held)
        if self._arv.arv_buffer_get_status(self._held) != 0:
            return Arrival(frame_id, None)
        size = c_size_t()
        data = self._arv.arv_buffer_get_data(self._held, byref(size))
        at = self._arv.arv_buffer_get_system_timestamp(self._held) / 1e9
        return Arrival(frame_id, np.ctypeslib.as_array(data, (size.value,)), at)

    def stop(self) -> None:
        if not self._stream:
            return
        # A camera that has died cannot be told to stop, and its stream must go all the same.
        with suppress(InstrumentError):
            self._execute("AcquisitionStop")
        time.sleep(0.05)  # an FX17e needs this before its stream closes
        self._give_back()
        self._arv.g_object_unref(self._stream)
        self._stream = None

    def close(self) -> None:
        if self._device:
            self.stop()
            self._arv.g_object_unref(self._device)
            self._device = None

    def _give_back(self) -> None:
        if self._held:
            self._arv.arv_stream_push_buffer(self._stream, self._held)
            self._held = None

    def _execute(self, command: str) -> None:
        self._call(
            f"did not do {command}", self._arv.arv_device_execute_command, self._device, command.encode()
        )

    def _node(self, feature: str) -> int:
        if node := self._arv.arv_device_get_feature(self._device, feature.encode()):
            return int(node)
        raise InstrumentError(f"The camera at {self._address} has no feature {feature}.")

    def _call(self, failure: str, function: Any, *arguments: object) -> Any:
        error = POINTER(_GError)()
        result = function(*arguments, byref(error))
        if error:
            cause = error.contents.message.decode(errors="replace")
            self._arv.g_error_free(error)
            raise InstrumentError(f"The camera at {self._address} {failure}: {cause}")
        return result


def _route_to(address: str) -> tuple[str, str]:
    """Our own address on the camera's network, and the camera's. Connecting a UDP socket sends nothing."""
    try:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.connect((address, _CONTROL_PORT))
            return probe.getsockname()[0], probe.getpeername()[0]
    except OSError as error:
        raise InstrumentError(f"There is no route to a camera at {address}: {error.strerror}.") from error
