"""An FX camera above the simulated belt, in process: it answers features and sends packed frames on time."""

import time
from collections import deque
from typing import Literal

import numpy as np
from numba import njit
from numpy.typing import NDArray

from specsort_drivers.simulators.belt import EXPOSURE_MS, Belt, View
from specsort_drivers.specim.frames import Frames
from specsort_drivers.specim.fx import SIMULATED_SERIAL
from specsort_drivers.specim.transport import Arrival, Value
from specsort_models.errors import InstrumentError

_TOP_RATES = {"FX10e": 327.0, "FX17e": 527.0}
_PIXEL_FORMATS = ("Mono12Packed", "Mono12")


class SimulatedFx:
    """A transport. Like a real camera it does not wait: frames that find no free buffer are lost.

    Set `white_tile` to lay the tile under it, and `alive` to False to pull its plug. `losses` says,
    by the count of frames since the start, what the network loses of a frame.
    """

    def __init__(self, belt: Belt) -> None:
        self.belt, self.white_tile, self.alive, self.shutter_closed = belt, False, True, False
        self.losses: dict[int, Literal["leader", "payload", "all"]] = {}
        info = belt.info
        assert info.sensor and info.binning
        self._fixed: dict[str, Value] = {
            "DeviceModelName": info.sensor,
            "DeviceSerialNumber": SIMULATED_SERIAL,
            "Width": info.columns,
            "Height": info.bands,
            "BinningVertical": info.binning[0],
            "BinningHorizontal": 1,
        }
        self._features: dict[str, Value] = {
            **self._fixed,
            "OffsetY": 285,
            "AberCorrection_Enable": True,
            "PixelFormat": "Mono12",
            "ExposureTime": EXPOSURE_MS * 1000,
            "AcquisitionFrameRate": 50.0,
            "EnAcquisitionFrameRate": True,
            "MotorShutter_PulseFwd": 204,
            "MotorShutter_PulseRev": 200,
        }
        self._line = self._sent = self._buffers = 0
        self._started = self._started_at = 0.0
        self._buffer_ids: deque[int] = deque()

    def has(self, feature: str) -> bool:
        return feature in self._features

    def get(self, feature: str) -> str:
        if not self.alive:
            raise InstrumentError("The simulated camera does not answer.")
        return str(self._features[feature])

    def set(self, feature: str, value: Value) -> None:
        unlisted = feature == "PixelFormat" and value not in _PIXEL_FORMATS
        if unlisted or not self.has(feature) or self._fixed.get(feature, value) != value:
            raise InstrumentError(f"The simulated camera did not take {feature} = {value}.")
        self.get(feature)
        self._features[feature] = value
        if feature.startswith("MotorShutter"):
            self.shutter_closed = feature.endswith("Fwd")

    def bounds(self, feature: str) -> tuple[float, float]:
        if feature == "ExposureTime":
            return 10, 419_000
        return 2.39, min(_TOP_RATES[self.get("DeviceModelName")], 1e6 / float(self.get("ExposureTime")))

    def start(self, buffers: int) -> None:
        self._payload(self._line)  # compiles before the clock runs
        self._buffers, self._sent, self._started = buffers, 0, time.monotonic()
        self._started_at = time.time()
        self._buffer_ids = deque([0] * buffers, maxlen=buffers)

    def receive(self, timeout: float) -> Arrival | None:
        rate = float(self._features["AcquisitionFrameRate"])
        waiting = (time.monotonic() - self._started) * rate - self._sent
        if not self.alive or (1 - waiting) / rate > timeout:
            time.sleep(timeout)
            return None
        if waiting < 1:
            time.sleep((1 - waiting) / rate)
        step = 1 + max(int(waiting) - self._buffers, 0)
        self._sent += step
        if self._view() == "belt":
            self._line += step
        if (lost := self.losses.get(self._sent)) == "all":
            return self.receive(timeout)
        # Buffers are used in turn, and only a frame's leader packet gives one a new id.
        self._buffer_ids.append(self._buffer_ids[0] if lost == "leader" else (self._sent - 1) % 65535 + 1)
        at = self._started_at + self._sent / rate
        return Arrival(self._buffer_ids[-1], None if lost else self._payload(self._line - 1), at)

    def stop(self) -> None:
        """Frames are only made when asked for."""

    def close(self) -> None:
        """Nothing is held."""

    def _view(self) -> View:
        return "dark" if self.shutter_closed else "white" if self.white_tile else "belt"

    def _payload(self, line: int) -> NDArray[np.uint8]:
        frame = self.belt.frames(max(line, 0), 1, self._view(), float(self._features["ExposureTime"]) / 1000)
        return encode(frame, packed=self._features["PixelFormat"] == "Mono12Packed")


def encode(frame: Frames, *, packed: bool) -> NDArray[np.uint8]:
    """A frame as it travels, in Mono12Packed or in two bytes a pixel."""
    pixels = frame.reshape(-1)
    if not packed:
        return pixels.view(np.uint8)
    payload = np.empty(len(pixels) * 3 // 2, np.uint8)
    _pack(pixels, payload)
    return payload


@njit(cache=True, nogil=True)
def _pack(pixels: NDArray[np.uint16], payload: NDArray[np.uint8]) -> None:
    for pair in range(len(pixels) // 2):
        first, second = pixels[2 * pair], pixels[2 * pair + 1]
        payload[3 * pair] = first >> 4
        payload[3 * pair + 1] = (first & 15) | ((second & 15) << 4)
        payload[3 * pair + 2] = second >> 4
