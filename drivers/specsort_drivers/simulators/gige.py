"""The simulated belt behind Aravis's fake GigE Vision camera, with an FX10e's feature names.

The fake listens on UDP port 3956 of the loopback and broadcast addresses, so run it in a network namespace.
"""

import ctypes
import tempfile
from collections.abc import Callable
from ctypes import c_char_p, c_double, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any

from specsort_drivers.simulators.fx import encode
from specsort_drivers.specim.aravis import library
from specsort_drivers.specim.frames import FrameInfo, Frames
from specsort_drivers.specim.fx import SIMULATED_SERIAL

_FORMATS = {"Mono12": 0x01100005, "Mono12Packed": 0x010C0006}
# Below 0x8000 the fake gives its registers a meaning; the rest are free.
_REGISTERS = {
    "Width": 0x100,
    "Height": 0x104,
    "BinningHorizontal": 0x108,
    "BinningVertical": 0x10C,
    "Exposure": 0x120,
    "Run": 0x124,
    "Format": 0x128,
    "OffsetY": 0x134,
    "Period": 0x138,
    "Pulse": 0x8000,
    "RateEnabled": 0x8008,
    "TLParamsLocked": 0x800C,
    "Corrected": 0x8010,
}
# Both shutter features write to one register, so that the later pulse wins. This marks a closing one.
_CLOSING = 256
_Fill = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_uint32, c_uint32, c_uint32)


class FakeGigeCamera:
    """Streams `frame_at(line, shutter_closed)` from 127.0.0.1 until the process ends."""

    def __init__(
        self, info: FrameInfo, frame_at: Callable[[int, bool], Frames], lost_packets: float = 0
    ) -> None:
        self._frame_at, self._line = frame_at, 0
        with tempfile.TemporaryDirectory() as folder:
            description = Path(folder, "camera.xml")
            description.write_text(_describe())
            names = (b"127.0.0.1", SIMULATED_SERIAL.encode(), bytes(description))
            server = _call("arv_gv_fake_camera_new_full", *map(c_char_p, names))
        library().g_object_set(server, b"gvsp-lost-ratio", c_double(lost_packets), None)
        self._camera = _call("arv_gv_fake_camera_get_fake_camera", server)
        spectral, spatial = info.binning or (1, 1)
        start = {"Width": info.columns, "Height": info.bands, "Format": _FORMATS["Mono12"]}
        start |= {"OffsetY": 285, "Corrected": 1}
        for name, value in (start | {"BinningVertical": spectral, "BinningHorizontal": spatial}).items():
            self._write(name, value)
        model = (info.sensor or "").encode().ljust(32, b"\0")
        _call("arv_fake_camera_write_memory", self._camera, c_uint32(0x68), c_uint32(32), c_char_p(model))
        self._callback = _Fill(self._fill)
        _call("arv_fake_camera_set_fill_pattern", self._camera, self._callback, None, None)

    def _fill(self, buffer: int, _user: int, _exposure: int, _gain: int, pixel_format: int) -> None:
        pulse = c_uint32()
        _call(
            "arv_fake_camera_read_register", self._camera, c_uint32(_REGISTERS["Pulse"]), ctypes.byref(pulse)
        )
        frame = self._frame_at(self._line, pulse.value >= _CLOSING)
        payload = encode(frame, packed=pixel_format == _FORMATS["Mono12Packed"])
        self._line += 1
        data = library().arv_buffer_get_data(buffer, ctypes.byref(c_size_t()))
        ctypes.memmove(data, payload.ctypes.data, payload.nbytes)

    def _write(self, name: str, value: int) -> None:
        _call("arv_fake_camera_write_register", self._camera, c_uint32(_REGISTERS[name]), c_uint32(value))


def _call(name: str, *arguments: Any) -> c_void_p:
    function = library()[name]
    function.restype = c_void_p
    return c_void_p(function(*arguments))


def _describe() -> str:
    """The GenICam description."""

    def node(kind: str, name: str, **children: object) -> str:
        return (
            f'<{kind} Name="{name}">' + "".join(f"<{k}>{v}</{k}>" for k, v in children.items()) + f"</{kind}>"
        )

    def register(kind: str, name: str, address: int, length: int, **more: str) -> str:
        return node(kind, name, Address=hex(address), Length=length, AccessMode="RW", pPort="Device", **more)

    entries = "".join(node("EnumEntry", name, Value=code) for name, code in _FORMATS.items())
    variables = "".join(
        f'<pVariable Name="{name[0]}">{name}</pVariable>' for name in ("Width", "Height", "Format")
    )
    nodes = [
        *(
            register("IntReg", name, at, 4, Sign="Unsigned", Endianess="BigEndian")
            for name, at in _REGISTERS.items()
        ),
        register("StringReg", "DeviceModelName", 0x68, 32),
        register("StringReg", "DeviceSerialNumber", 0xD8, 16),
        node("Command", "AcquisitionStart", pValue="Run", CommandValue=1),
        node("Command", "AcquisitionStop", pValue="Run", CommandValue=0),
        *(
            node("IntConverter", name, FormulaTo=f"FROM+{mark}", FormulaFrom="TO%256", pValue="Pulse")
            for name, mark in (("MotorShutter_PulseFwd", _CLOSING), ("MotorShutter_PulseRev", 0))
        ),
        node("Boolean", "EnAcquisitionFrameRate", pValue="RateEnabled", OnValue=1, OffValue=0),
        node("Boolean", "AberCorrection_Enable", pValue="Corrected", OnValue=1, OffValue=0),
        node("Converter", "Microseconds", FormulaTo="FROM", FormulaFrom="TO", pValue="Exposure"),
        node("Float", "ExposureTime", pValue="Microseconds", Min=10, Max=419000),
        node("Integer", "Interval", pValue="Period", Min=1000, Max=1_000_000),
        node("Converter", "Hertz", FormulaTo="1000000/FROM", FormulaFrom="1000000/TO", pValue="Interval"),
        node("Float", "AcquisitionFrameRate", pValue="Hertz", Min=2.39, Max=670),
        f'<Enumeration Name="PixelFormat">{entries}<pValue>Format</pValue></Enumeration>',
        f'<IntSwissKnife Name="PayloadSize">{variables}',
        "<Formula>W*H*((F/65536)%256)/8</Formula></IntSwissKnife>",
        node("Port", "Device"),
    ]
    versions = 'SchemaMajorVersion="1" SchemaMinorVersion="0" SchemaSubMinorVersion="1"'
    return f'<RegisterDescription VendorName="Specim" {versions}>{"".join(nodes)}</RegisterDescription>'
