"""An ENVI data file of any interleave, read some lines at a time."""

from collections.abc import Generator
from pathlib import Path
from typing import Self

import numpy as np

from specsort_drivers.specim.frames import AS_DELIVERED, Block, FrameInfo, Frames, Mounting
from specsort_drivers.specim.header import Header, read_header
from specsort_models.errors import IncompleteFileError, ReadError

DATA_SUFFIXES = (".raw", ".dat", ".img", ".bil", ".bip", ".bsq", ".bin", ".cube", ".envi", ".hyspex", "")
_PADDING_BYTES = 512


class Cube:
    """Lines are read, not mapped, so that memory use does not grow with the file."""

    def __init__(self, header: Header, path: Path, mounting: Mounting = AS_DELIVERED) -> None:
        self.header, self.path, self._mounting = header, path, mounting
        self.lines = header.lines
        calibrated = header.dtype.kind == "f" and path.name.upper().startswith("REFLECTANCE")
        self.info = mounting.describe(
            FrameInfo(
                header.bands,
                header.columns,
                header.dtype.newbyteorder("="),
                wavelengths=None if mounting.wavelengths else header.wavelengths,
                full_scale=header.positive("full scale") or header.positive("ceiling"),
                reflectance_scale=header.positive("reflectance scale factor")
                or (1.0 if calibrated else None),
                exposure_ms=header.positive("tint"),
                rate=header.positive("fps"),
                binning=header.binning,
                sensor=header.fields.get("sensor type"),
                simulated=header.fields.get("simulated") == "1",
                window_top=header.window_top,
            )
        )

    @classmethod
    def open(cls, path: Path, mounting: Mounting = AS_DELIVERED) -> Self:
        """A finished cube, by its header or its data file."""
        if not path.is_file():
            raise ReadError(f"{path} does not exist.")
        header_path = path if is_header(path) else header_of(path)
        if header_path is None:
            raise IncompleteFileError(f"{path.name} has no header: {path.stem}.hdr is missing.")
        header = read_header(header_path)
        data_path = (data_of(path) or _of_the_right_size(path, header)) if is_header(path) else path
        if data_path is None:
            raise IncompleteFileError(
                f"{path.name} is a header without its data: {path.stem}.raw (or .dat, .img) is missing."
            )
        _check_size(header, data_path)
        return cls(header, data_path, mounting)

    def read(self, start: int = 0, stop: int | None = None) -> Frames:
        header = self.header
        count = (self.lines if stop is None else stop) - start
        stored = np.empty((count, header.bands, header.columns), header.dtype)
        if header.interleave == "bsq":
            row_bytes = header.line_bytes // header.bands
            planes = stored.reshape(header.bands, count, header.columns)
            self._fill({(band * self.lines + start) * row_bytes: rows for band, rows in enumerate(planes)})
            return self._mounting.arrange(planes.swapaxes(0, 1))
        self._fill({start * header.line_bytes: stored})
        if header.interleave == "bip":
            stored = stored.reshape(count, header.columns, header.bands).swapaxes(1, 2)
        return self._mounting.arrange(stored)

    def spread(self, most: int) -> Frames:
        """At most so many lines, evenly spaced over the cube."""
        if self.lines <= most:
            return self.read()
        picked = np.linspace(0, self.lines - 1, most).astype(int).tolist()
        return np.concatenate([self.read(line, line + 1) for line in picked])

    def blocks(self) -> Generator[Block]:
        for start in range(0, self.lines, self.info.block_lines):
            yield Block(self.read(start, min(start + self.info.block_lines, self.lines)))

    def _fill(self, targets: dict[int, Frames]) -> None:
        try:
            with self.path.open("rb") as file:
                for position, target in targets.items():
                    file.seek(self.header.offset + position)
                    if file.readinto(target.data) != target.nbytes:
                        raise IncompleteFileError(f"{self.path.name} ends before the lines asked for.")
        except OSError as error:
            raise ReadError(f"{self.path} cannot be read: {error.strerror}.") from error


def is_header(path: Path) -> bool:
    return path.suffix.casefold() == ".hdr"


def header_of(data: Path) -> Path | None:
    return _existing(data.parent, [data.stem, data.name], (".hdr",))


def data_of(header: Path) -> Path | None:
    return _existing(header.parent, [header.stem], DATA_SUFFIXES)


def _existing(folder: Path, stems: list[str], suffixes: tuple[str, ...]) -> Path | None:
    spellings = [case for end in suffixes for case in (end, end.upper(), end.title())]
    return next(
        (path for stem in stems for end in spellings if (path := folder / (stem + end)).is_file()), None
    )


def _of_the_right_size(header_path: Path, header: Header) -> Path | None:
    """ENVI fixes no extension, so any namesake may hold the data."""
    stem = header_path.stem.casefold()
    namesakes = (path for path in header_path.parent.iterdir() if path.stem.casefold() == stem)
    fitting = (path for path in namesakes if path.is_file() and path.stat().st_size == header.file_bytes)
    return next((path for path in fitting if not is_header(path)), None)


def _check_size(header: Header, path: Path) -> None:
    size = path.stat().st_size
    comparison = (
        f"it has {size:,} bytes, but {header.name} describes {header.lines} lines x {header.bands} bands x "
        f"{header.columns} columns of {header.dtype.name}, which is {header.file_bytes:,}"
    )
    if size < header.file_bytes:
        raise IncompleteFileError(f"{path.name} is too short: {comparison}. It is cut off or being copied.")
    if size - header.file_bytes >= min(header.line_bytes, _PADDING_BYTES):
        raise IncompleteFileError(
            f"{path.name} is too long: {comparison}. The header is another file's, or the recording "
            "has not finished."
        )
    if not header.lines:
        raise IncompleteFileError(f"{path.name} holds no lines.")
