"""Write frames as a Lumo-style capture folder that is valid ENVI while it grows."""

import errno
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from specsort_drivers.specim.cube import Cube
from specsort_drivers.specim.frames import PAGE_BYTES, FrameInfo, Frames
from specsort_drivers.specim.header import WINDOW_TOP, format_header, read_header
from specsort_drivers.specim.references import PREFIXES, Reference, References
from specsort_models.errors import InstrumentError


class RecordingError(InstrumentError):
    """The disk is full or failed. What was recorded up to then is whole."""


class Recorder:
    """Records into `folder/capture/`, leaving `reserve` bytes of the disk free for everything else."""

    def __init__(self, folder: Path, info: FrameInfo, references: References, reserve: int = 0) -> None:
        self.path = folder / "capture" / f"{folder.name}.raw"
        self.lines, self._direct, self._allows_direct = 0, False, True
        self._info, self._reserve, self._fields = info, reserve, _fields(info)
        with _explained(), ExitStack() as undo:
            folder.mkdir(parents=True)
            undo.callback(shutil.rmtree, folder, ignore_errors=True)
            self.path.parent.mkdir()
            self._check_room(sum(each.frames.nbytes for each in references.present().values()))
            for kind, reference in references.present().items():
                write_reference(self.path.with_name(f"{PREFIXES[kind]}_{self.path.name}"), reference)
            self._data = undo.enter_context(self.path.open("xb", buffering=0))
            self._header = undo.enter_context(self.path.with_suffix(".hdr").open("xb", buffering=0))
            self._write_header()
            undo.pop_all()

    def write(self, frames: Frames) -> None:
        self.append(frames)
        self.settle()

    def append(self, frames: Frames, *, direct: bool = False) -> None:
        """Readers see these lines after the next `settle`, which costs more than a few lines do.

        `direct` waits for the disk instead of copying into the system's cache, for a quarter of the
        processor time. It holds only for whole pages, on a file system that allows it.
        """
        if not len(frames):
            return
        self._check_room(frames.nbytes)
        with _explained():
            try:
                remaining = frames.reshape(-1).view("B")
                while len(remaining):
                    remaining = remaining[self._write_some(remaining, direct) :]
            except OSError:
                self._data.seek(self._data.truncate(self.lines * self._info.line_bytes))
                raise
        self.lines += len(frames)

    def settle(self) -> None:
        with _explained():
            self._write_header()
            if sys.platform == "linux":
                # Otherwise gigabytes gather in the cache, push out the database and reach the disk in bursts.
                os.posix_fadvise(self._data.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def close(self, dropped: int = 0, incidents: int = 0) -> None:
        with _explained(), self._data, self._header:
            os.fsync(self._data.fileno())
            self._write_header()
            os.fsync(self._header.fileno())
        # The log is the one file that a full disk may cost.
        with suppress(OSError):
            self.path.with_suffix(".log").write_text(
                f"Dropped Frame Log\n  {incidents} dropped frame incidents, {dropped} dropped frames\n\n"
                f"{self.lines} frames recorded\n"
            )

    def discard(self) -> None:
        self.close()
        shutil.rmtree(self.path.parents[1])

    def _write_some(self, data: Frames, direct: bool) -> int:
        is_paged = (data.ctypes.data | len(data) | self._data.tell()) % PAGE_BYTES == 0
        try:
            self._bypass_cache(direct and is_paged and self._allows_direct)
            return self._data.write(data.data)
        except OSError as error:
            # A file system may refuse the flag, or take it and then refuse the write.
            if not (self._direct and error.errno in (errno.EINVAL, errno.ENOTSUP)):
                raise
            self._allows_direct = False
            return 0

    def _bypass_cache(self, wanted: bool) -> None:
        if sys.platform == "linux" and wanted != self._direct:
            import fcntl

            self._direct = wanted
            fcntl.fcntl(self._data, fcntl.F_SETFL, os.O_DIRECT if wanted else 0)

    def _write_header(self) -> None:
        self._header.seek(0)
        shape = (self.lines, self._info.bands, self._info.columns)
        self._header.write(format_header(shape, self._info.dtype, self._fields))

    def _check_room(self, needed: int) -> None:
        with _explained():
            free = shutil.disk_usage(self.path.parent).free
        if free - needed < self._reserve:
            raise RecordingError(
                f"The disk is full: {free / 1e9:.2f} GB are free, and "
                f"{self._reserve / 1e9:.2f} GB must stay so."
            )


def write_reference(path: Path, reference: Reference) -> None:
    frames = reference.frames
    path.write_bytes(frames.data)
    path.with_suffix(".hdr").write_bytes(format_header(frames.shape, frames.dtype, _fields(reference.info)))


def mend_recording(data: Path) -> int:
    """Bring the header and data of a recording that a crash cut short into line. Returns its lines."""
    header = read_header(data.with_suffix(".hdr"))
    lines = data.stat().st_size // header.line_bytes
    os.truncate(data, lines * header.line_bytes)
    fields = _fields(Cube(header, data).info) | {"acquisition time": header.fields["acquisition time"]}
    with data.with_suffix(".hdr").open("r+b") as file:
        file.write(format_header((lines, header.bands, header.columns), header.dtype, fields))
        file.truncate()
    return lines


def _fields(info: FrameInfo) -> dict[str, object]:
    return {
        "file type": "ENVI Standard",
        "sensor type": info.sensor,
        "acquisition time": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "simulated": 1 if info.simulated else None,
        "fps": info.rate,
        "tint": info.exposure_ms,
        "binning": info.binning,
        WINDOW_TOP: info.window_top,
        "full scale": info.full_scale,
        "wavelength units": "nm",
        "wavelength": None if info.wavelengths is None else info.wavelengths.tolist(),
    }


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RecordingError(f"The recording cannot be written: {error.strerror}.") from error
