"""The one interface behind which files, growing files and cameras deliver their lines."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from specsort_models.errors import DataError
from specsort_models.units import Floats

Frames = NDArray[Any]
"""(lines, bands, columns), C-contiguous, in the machine's byte order."""

BLOCK_BYTES = 1 << 23
# A disk takes whole pages straight from memory.
PAGE_BYTES = 4096


@dataclass(frozen=True)
class FrameInfo:
    """What a source's frames are, and how they were taken."""

    bands: int
    columns: int
    dtype: np.dtype[Any]
    wavelengths: Floats | None = None
    full_scale: float | None = None
    # For frames that are calibrated already: the value that stands for a reflectance of 1.
    reflectance_scale: float | None = None
    exposure_ms: float | None = None
    rate: float | None = None
    binning: tuple[int, ...] | None = None
    sensor: str | None = None
    simulated: bool = False
    # The sensor row of the first band. The factory sets it for each unit, and the wavelengths rest on it.
    window_top: int | None = None

    @property
    def line_bytes(self) -> int:
        return self.bands * self.columns * self.dtype.itemsize

    @property
    def block_lines(self) -> int:
        return min(max(BLOCK_BYTES // self.line_bytes, 1), 256)

    def empty(self, lines: int = 0) -> Frames:
        """Frames that begin on a page."""
        room = np.empty(lines * self.line_bytes + PAGE_BYTES, np.uint8)
        return np.ndarray((lines, self.bands, self.columns), self.dtype, room, -room.ctypes.data % PAGE_BYTES)


@dataclass(frozen=True)
class Block:
    """Some lines, with the counts of frames that never came, or came damaged, just before or among them."""

    frames: Frames
    dropped: int = 0
    incomplete: int = 0
    # When each line reached this computer, as by `time.time`. Only a live camera knows.
    times: tuple[float, ...] = ()


class FrameSource(Protocol):
    @property
    def info(self) -> FrameInfo: ...

    def blocks(self) -> Generator[Block]:
        """Lines in order. A source that has to wait yields empty blocks, so that its reader can stop."""


class Camera(FrameSource, Protocol):
    """A live source. It acquires from the first block asked for until the generator is closed."""

    warnings: list[str]

    def set_shutter(self, *, closed: bool) -> None: ...

    def ping(self) -> None:
        """Raise InstrumentError if the camera is gone."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Mounting:
    """What a rig's files or camera do not say about its frames.

    `wavelengths` (nm) belong to the rows after transposing and flipping. Without them, a flip of the
    bands is taken to correct the data, and the source's own list stays as it is.
    """

    transpose: bool = False
    flip_bands: bool = False
    flip_samples: bool = False
    full_scale: float | None = None
    wavelengths: tuple[float, ...] | None = None

    def describe(self, info: FrameInfo) -> FrameInfo:
        if self.transpose:
            info = replace(info, bands=info.columns, columns=info.bands, wavelengths=None)
        if self.wavelengths is not None:
            if len(self.wavelengths) != info.bands:
                raise DataError(f"{len(self.wavelengths)} wavelengths were given for {info.bands} bands.")
            info = replace(info, wavelengths=np.array(self.wavelengths))
        return replace(info, full_scale=self.full_scale or info.full_scale)

    def arrange(self, frames: Frames) -> Frames:
        turned = frames.swapaxes(1, 2) if self.transpose else frames
        flipped = turned[:, :: -1 if self.flip_bands else 1, :: -1 if self.flip_samples else 1]
        return np.ascontiguousarray(flipped, frames.dtype.newbyteorder("="))


AS_DELIVERED = Mounting()
