"""What the FX driver needs of a GigE Vision library."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Value = str | int | float | bool


class Arrival(NamedTuple):
    """A frame off the wire. The payload is None if packets were lost, and lasts until the next `receive`.

    Without a payload the id may be an earlier frame's, since only a frame's first packet renews it.
    `at` is when it reached this computer, as by `time.time`, however long it has waited in a buffer since.
    """

    frame_id: int
    payload: NDArray[np.uint8] | None
    at: float | None = None


class Transport(Protocol):
    """Every method raises InstrumentError where the camera refuses or does not answer."""

    def has(self, feature: str) -> bool: ...

    def get(self, feature: str) -> str: ...

    def set(self, feature: str, value: Value) -> None: ...

    def bounds(self, feature: str) -> tuple[float, float]: ...

    def start(self, buffers: int) -> None: ...

    def receive(self, timeout: float) -> Arrival | None: ...

    def stop(self) -> None: ...

    def close(self) -> None: ...
