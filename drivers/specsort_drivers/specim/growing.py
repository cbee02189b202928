"""Follow a capture that is still being recorded or copied."""

import os
import time
from collections.abc import Callable, Generator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from specsort_drivers.specim.capture import references_beside
from specsort_drivers.specim.cube import Cube, data_of, header_of, is_header
from specsort_drivers.specim.frames import AS_DELIVERED, Block, FrameInfo, Frames, Mounting
from specsort_drivers.specim.header import Header, read_header
from specsort_drivers.specim.references import References, read_references
from specsort_models.errors import IncompleteFileError, ReadError

_POLL_SECONDS = 0.05
# A capture that looks interrupted must rest this many times as long as one that does not.
_DOUBTFUL_REST = 10


class GrowingCapture:
    """A data file whose header may be missing, half written or stale until the recording ends.

    It is finished once the header matches its size and it has rested for `settle` seconds. After `patience`
    seconds of rest without such a header, its whole lines have been delivered and the cause is raised.
    """

    def __init__(
        self,
        data: Path,
        mounting: Mounting = AS_DELIVERED,
        others: Mapping[str, Path] | None = None,
        *,
        settle: float = 2.0,
        patience: float = 60.0,
    ) -> None:
        self.path, self._mounting, self._settle, self._patience = data, mounting, settle, patience
        self._long_settle = max(settle, min(_DOUBTFUL_REST * settle, patience))
        self._others = dict(others or {})
        self.signature, self._changed = "", 0.0
        self._cube: Cube | None = None
        self.references = References()

    @property
    def cube(self) -> Cube:
        assert self._cube is not None, "ready() comes first"
        return self._cube

    @property
    def info(self) -> FrameInfo:
        return self.cube.info

    def ready(self, needed: frozenset[str] = frozenset()) -> bool:
        """Whether lines can be read. References of the `needed` kinds are awaited while patience lasts."""
        size, rested = self._look()
        try:
            files = references_beside(self.path) | self._others
            header = self._layout(files.get("dark"))
            self._cube = Cube(header, self.path, self._mounting)
            # A copy onto a share has its full size from the start, and BSQ has no whole line until the end.
            if size == header.file_bytes or header.interleave == "bsq":
                if rested < self._settle or (rested < self._long_settle and self._ends_blank(header)):
                    return False
                Cube.open(self.path)
            if size < header.offset + header.line_bytes:
                raise IncompleteFileError(f"{self.path.name} holds no lines.")
            calibrated = self.info.reflectance_scale is not None
            if not (calibrated or needed <= files.keys()) and rested < self._patience:
                return False
            self.references = read_references({} if calibrated else files, self._mounting).checked(self.info)
        except IncompleteFileError:
            if rested < self._patience:
                return False
            raise
        except ReadError:
            if rested < self._settle:
                return False
            raise
        self.cube.lines = (size - header.offset) // header.line_bytes
        return True

    def blocks(self, shows_object: Callable[[Frames], bool] = lambda frames: False) -> Generator[Block]:
        """A last line that shows an object may be a pause, so then the capture must rest for longer."""
        done, header = 0, self.cube.header
        while True:
            size, rested = self._look()
            whole = (size - header.offset) // header.line_bytes
            if whole > done:
                self.cube.lines = whole
                start, done = done, min(whole, done + self.info.block_lines)
                yield Block(self.cube.read(start, done))
            elif self._has_rested(rested, shows_object) and self._finished(rested):
                return
            else:
                time.sleep(_POLL_SECONDS)
                yield Block(self.info.empty())

    def _has_rested(self, rested: float, shows_object: Callable[[Frames], bool]) -> bool:
        if rested < self._settle or rested >= self._long_settle:
            return rested >= self._settle
        return not shows_object(self.cube.read(self.cube.lines - 1))

    def _ends_blank(self, header: Header) -> bool:
        """No sensor gives a row of zeros, but a copy has them where it has not come yet."""
        row_bytes = header.line_bytes // header.bands
        with suppress(OSError), self.path.open("rb") as file:
            file.seek(-row_bytes, os.SEEK_END)
            return not any(file.read(row_bytes))
        return False

    def _finished(self, rested: float) -> bool:
        try:
            final = Cube.open(self.path).header
        except ReadError:
            if rested < self._patience:
                return False
            raise
        followed = self.cube.header
        if any(getattr(final, name) != getattr(followed, name) for name in ("bands", "columns", "dtype")):
            raise ReadError(f"{final.name} describes other frames than its dark reference did.")
        return True

    def _layout(self, dark: Path | None) -> Header:
        if not is_header(self.path) and (own := header_of(self.path)):
            with suppress(ReadError):
                header = read_header(own)
                if not dark or self._mounting.wavelengths or header.wavelengths is not None:
                    return header
        if dark is None or not is_header(dark) or is_header(self.path):
            return Cube.open(self.path).header
        header = read_header(dark)
        if header.interleave != "bil":
            raise IncompleteFileError(f"{self.path.name} has no header of its own.")
        # SpecimCUBE stores its references as means, in floats, beside 16-bit counts.
        return replace(header, lines=0, dtype=np.dtype("<u2") if header.dtype.kind == "f" else header.dtype)

    def _look(self) -> tuple[int, float]:
        """The file's size, and the seconds since it changed, by our clock: a share's may differ."""
        try:
            status = self.path.stat()
        except OSError as error:
            raise ReadError(f"{self.path} cannot be read: {error.strerror}.") from error
        if (signature := _signature(status)) != self.signature:
            self.signature, self._changed = signature, time.monotonic()
        return status.st_size, time.monotonic() - self._changed


def files_of(capture: Path, others: Mapping[str, Path]) -> list[Path]:
    """Its folder, and both halves of the capture and of each reference."""
    references = dict(others)
    with suppress(OSError):
        references = references_beside(capture) | references
    named = [capture, *references.values()]
    halves = (data_of(path) if is_header(path) else header_of(path) for path in named)
    return [capture.parent, *named, *filter(None, halves)]


def signature_of(path: Path) -> str:
    """Text that changes when the file does, and sorts by its time. Empty for a file that is not there."""
    try:
        return _signature(path.stat())
    except OSError:
        return ""


def _signature(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns:020} {status.st_size}"
