"""The FX10e and FX17e. Features that a camera lacks are skipped, so other GigE Vision cameras work too."""

import time
from collections.abc import Generator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from specsort_drivers.specim.frames import AS_DELIVERED, Block, FrameInfo, Mounting
from specsort_drivers.specim.packing import PIXEL_FORMATS, decode, payload_bytes
from specsort_drivers.specim.transport import Transport, Value
from specsort_drivers.specim.wavelengths import check_camera, nominal_wavelengths, read_wavelengths
from specsort_models.errors import InstrumentError

SIMULATED_SERIAL = "SIMULATED"
# An ejector waits this long for an object's last line. Shorter blocks cost more processor time a line.
_BLOCK_SECONDS = 0.015
_IDLE_SECONDS = 0.05
_SILENT_SECONDS = 2.0
_BUFFERED_SECONDS = 1.5
_FRAME_IDS = 65535  # 16 bits, and 0 is skipped
_SWITCH = {"true": True, "1": True, "false": False, "0": False}
_PLAIN_FRAMES: dict[str, Value] = {
    "AcquisitionMode": "Continuous",
    "MROI_Enable": False,
    "EnStatusLine": False,
    "ExposureMode": "Timed",
}

Binning = Literal[1, 2, 4, 8]
PixelFormat = Literal["Mono12Packed", "Mono12", "Mono16"]


@dataclass(frozen=True)
class FxSettings:
    """None leaves a setting as the camera has it."""

    exposure_ms: float | None = None
    rate: float | None = None
    spectral_binning: Binning | None = None
    spatial_binning: Binning | None = None
    pixel_format: PixelFormat = "Mono12Packed"
    triggered: bool = False
    packet_size: int | None = None
    calibration_pack: Path | None = None
    shutter_seconds: float = 0.5


class FxCamera:
    """Takes over a transport, sets the camera up and opens its shutter. For one thread at a time."""

    def __init__(self, transport: Transport, settings: FxSettings, mounting: Mounting = AS_DELIVERED) -> None:
        self._transport, self._settings, self._mounting = transport, settings, mounting
        self.warnings: list[str] = []
        try:
            self._configure()
            self._delivered = self._read_back()
            self.info = self._with_wavelengths(mounting.describe(self._delivered))
            self.set_shutter(closed=False)
        except BaseException:
            transport.close()
            raise

    def set_shutter(self, *, closed: bool) -> None:
        feature, pulse = ("MotorShutter_PulseFwd", 204) if closed else ("MotorShutter_PulseRev", 200)
        if self._transport.has(feature):
            # The write is the motor pulse; another value goes first so that no cache can swallow it.
            self._transport.set(feature, pulse - 1)
            self._transport.set(feature, pulse)
            time.sleep(self._settings.shutter_seconds)

    def blocks(self) -> Generator[Block]:
        rate = self.info.rate or 600.0
        # Compiling the decoder takes longer than the buffers last.
        decode(self._settings.pixel_format, np.zeros(8, np.uint8), np.empty((1, 2), np.uint16))
        try:
            self._transport.start(int(np.clip(rate * _BUFFERED_SECONDS, 16, 1024)))
            self._last_id: int | None = None
            self._damaged_since = 0
            self._heard = time.monotonic()
            while True:
                yield self._next_block(min(int(rate * _BLOCK_SECONDS) + 1, self.info.block_lines))
        finally:
            self._transport.stop()

    def ping(self) -> None:
        try:
            self._transport.get("Width")
        except InstrumentError as error:
            raise InstrumentError("The camera has stopped answering. Check its power and cable.") from error

    def close(self) -> None:
        self._transport.close()

    def _next_block(self, most: int) -> Block:
        frames, pixel_format = self._delivered.empty(most), self._settings.pixel_format
        needed = payload_bytes(pixel_format, frames[0].size)
        lines = dropped = incomplete = 0
        times: list[float] = []
        while lines + incomplete < most and (
            arrival := self._transport.receive(0 if lines else _IDLE_SECONDS)
        ):
            self._heard = time.monotonic()
            if arrival.payload is None or len(arrival.payload) < needed:
                incomplete += 1
                self._damaged_since += 1
            else:
                dropped += self._dropped_before(arrival.frame_id)
                decode(pixel_format, arrival.payload, frames[lines])
                times.append(arrival.at or time.time())
                lines += 1
                if lines == 1 < most and arrival.at:
                    # The others gather meanwhile, so the thread need not wake for each.
                    time.sleep(min(max(arrival.at + _BLOCK_SECONDS - time.time(), 0), _BLOCK_SECONDS))
        if not lines + incomplete:
            self._check_silence()
        return Block(self._mounting.arrange(frames[:lines]), dropped, incomplete, tuple(times))

    def _dropped_before(self, frame_id: int) -> int:
        """Frames of which nothing came since the last whole one. Only a whole frame's id can be trusted."""
        missing = 0 if self._last_id is None else (frame_id - self._last_id - 1) % _FRAME_IDS
        if missing > _FRAME_IDS - 64:
            return 0  # it came out of order
        dropped = max(missing - self._damaged_since, 0)
        self._last_id, self._damaged_since = frame_id, 0
        return dropped

    def _check_silence(self) -> None:
        if time.monotonic() - self._heard < _SILENT_SECONDS + 2 / (self.info.rate or 1):
            return
        self.ping()
        if not self._settings.triggered:
            raise InstrumentError(
                "The camera answers but sends no frames. Check the firewall, and that packet_size fits the "
                "network's MTU."
            )
        self._heard = time.monotonic()

    def _configure(self) -> None:
        settings, transport = self._settings, self._transport
        self._offer(_PLAIN_FRAMES)
        for feature, value in {
            "BinningVertical": settings.spectral_binning,
            "BinningHorizontal": settings.spatial_binning,
            "GevSCPSPacketSize": settings.packet_size,
        }.items():
            if value is not None:
                transport.set(feature, value)
        self._set_pixel_format()
        if settings.exposure_ms is not None:
            if settings.rate is not None:
                # The rate left by an earlier run must not limit the exposure.
                self._offer({"EnAcquisitionFrameRate": False})
            self._set_within("ExposureTime", settings.exposure_ms, 1000, "An exposure of {} ms")
        self._offer({"TriggerSelector": "FrameStart"})
        if settings.triggered:
            self._offer({"EnAcquisitionFrameRate": False, "TriggerSource": "Line0"})
            transport.set("TriggerMode", "On")
            return
        self._offer({"TriggerMode": "Off", "EnAcquisitionFrameRate": True})
        if settings.rate is not None:
            self._set_within("AcquisitionFrameRate", settings.rate, 1, "A rate of {} lines/s")

    def _set_pixel_format(self) -> None:
        try:
            self._transport.set("PixelFormat", self._settings.pixel_format)
        except InstrumentError as error:
            raise InstrumentError(
                f"{str(error).rstrip('.')}. Check pixel_format: FX cameras send Mono12Packed or Mono12."
            ) from error

    def _offer(self, values: dict[str, Value]) -> None:
        for feature, value in values.items():
            if self._transport.has(feature):
                self._transport.set(feature, value)

    def _set_within(self, feature: str, value: float, scale: float, what: str) -> None:
        least, most = (bound / scale for bound in self._transport.bounds(feature))
        if not least <= value <= most:
            raise InstrumentError(
                f"{what.format(f'{value:g}')} is out of range: with its other settings the camera allows "
                f"{least:.4g} to {most:.4g}."
            )
        self._transport.set(feature, float(value * scale))

    def _read(self, feature: str, default: str) -> str:
        return self._transport.get(feature) if self._transport.has(feature) else default

    def _read_back(self) -> FrameInfo:
        pixel_format = self._transport.get("PixelFormat")
        if pixel_format != self._settings.pixel_format:
            raise InstrumentError(f"The camera stays in {pixel_format}, not {self._settings.pixel_format}.")
        serial = self._read("DeviceSerialNumber", "") or self._read("DeviceID", "")
        offset = self._read("OffsetY", "")
        return FrameInfo(
            int(self._transport.get("Height")),
            int(self._transport.get("Width")),
            np.dtype(np.uint16),
            full_scale=PIXEL_FORMATS[pixel_format][0],
            exposure_ms=float(self._read("ExposureTime", "0")) / 1000 or None,
            rate=None if self._settings.triggered else float(self._read("AcquisitionFrameRate", "0")) or None,
            binning=(int(self._read("BinningVertical", "1")), int(self._read("BinningHorizontal", "1"))),
            sensor=self._read("DeviceModelName", "camera"),
            simulated=serial == SIMULATED_SERIAL,
            window_top=int(offset) if offset else None,
        )

    def _with_wavelengths(self, info: FrameInfo) -> FrameInfo:
        if info.wavelengths is not None:
            return info
        binning = info.binning[0] if info.binning else 1
        pack = self._settings.calibration_pack
        check_camera(pack, _SWITCH.get(self._read("AberCorrection_Enable", "").lower()), info.window_top)
        if pack:
            wavelengths = read_wavelengths(pack, binning)
        elif (nominal := nominal_wavelengths(info.sensor or "", binning)) is not None:
            wavelengths = nominal
            if not info.simulated:
                self.warnings.append(
                    f"No calibration pack is set; using the usual {info.sensor} wavelengths."
                )
        else:
            raise InstrumentError(f"The wavelengths of this {info.sensor} are unknown; set calibration_pack.")
        if len(wavelengths) != info.bands:
            raise InstrumentError(
                f"The camera sends {info.bands} bands, but {pack.name if pack else 'its usual grid'} has "
                f"{len(wavelengths)} at spectral binning {binning}."
            )
        return replace(info, wavelengths=wavelengths)
