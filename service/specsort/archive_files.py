"""An archive file: a zip that any tool opens, and that says by itself what it holds.

specsort-archive         the format's number
originals/ID/NAME        a file or request body; NAME.changes holds only its differences from an earlier state
spectra/ID.f64           values, as little-endian doubles
axes/ID.f64              their x
recordings/ID/PATH       the files of a camera's recording
manifest.json            each member's size, SHA-256 and facts
"""

import hashlib
import os
import re
import struct
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple

import msgspec

from specsort.errors import ArchiveError
from specsort_models.atomic_write import atomic_write

FORMAT = 1
BLOCK_BYTES = 2**20
_MARK, _MANIFEST = "specsort-archive", "manifest.json"
_LONGEST_NAME = 100
# What zipfile raises depends on which byte is wrong.
ZIP_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    KeyError,
    OSError,
    OverflowError,
    RuntimeError,
    ValueError,
)

Kind = Literal["originals", "spectra", "recordings"]


class Entry(msgspec.Struct):
    # An arrival's, a spectrum's, an axis' or a capture's.
    id: str
    member: str
    size: int
    sha256: str
    facts: dict[str, Any]

    @property
    def kind(self) -> str:
        return self.member.partition("/")[0]


class Place(NamedTuple):
    """Where a member's deflated bytes lie. Reading one needs nothing else of the file to be whole."""

    start: int
    length: int
    size: int
    digest: bytes


class _Manifest(msgspec.Struct):
    entries: list[Entry]


class Writer:
    """`pace` is called between blocks, and may raise to give up."""

    def __init__(self, file: BinaryIO, archive: zipfile.ZipFile, pace: Callable[[], None]) -> None:
        self._file, self._archive, self._pace = file, archive, pace
        self.entries: list[Entry] = []

    def add(self, id_: str, member: str, content: bytes, **facts: Any) -> Place:
        self._pace()
        self._archive.writestr(member, content, zipfile.ZIP_DEFLATED, compresslevel=1)
        length, digest = self._archive.getinfo(member).compress_size, digest_of(content)
        self.entries.append(Entry(id_, member, len(content), digest.hex(), facts))
        return Place(self._file.tell() - length, length, len(content), digest)

    def add_file(self, id_: str, member: str, path: Path, **facts: Any) -> None:
        """Not deflated: a camera's counts are noisy, and a recording has gigabytes of them."""
        digest, info = hashlib.sha256(), zipfile.ZipInfo.from_file(path, member, strict_timestamps=False)
        with path.open("rb") as source, self._archive.open(info, "w") as copy:
            while block := source.read(BLOCK_BYTES):
                self._pace()
                digest.update(block)
                copy.write(block)
        self.entries.append(Entry(id_, member, info.file_size, digest.hexdigest(), facts))


@contextmanager
def writing(path: Path, pace: Callable[[], None]) -> Iterator[Writer]:
    """The file gets its name only once it has been read back from the disk, and found whole."""
    with atomic_write(path) as file:
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(_MARK, str(FORMAT))
            yield (writer := Writer(file, archive, pace))
            manifest = msgspec.json.encode(_Manifest(writer.entries))
            archive.writestr(_MANIFEST, manifest, zipfile.ZIP_DEFLATED, compresslevel=1)
        file.flush()
        os.fsync(file.fileno())
        if sys.platform == "linux":  # or the check would read the cache
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        check(Path(file.name), pace)


def remove_drafts(folder: Path, owner: str) -> None:
    """Those that a killed run left. A finished file is never deleted, as another database may need it."""
    for draft in folder.glob(f".specsort-{owner}-*.zip.partial"):
        draft.unlink()


def digest_of(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def safe_name(name: str) -> str:
    """A user's file name as one part of a member's path, which every system can unpack."""
    return re.sub(r"[^\w.()+ -]", "_", re.split(r"[/\\]", name)[-1])[-_LONGEST_NAME:].strip(". ") or "file"


def read(path: Path, places: Iterable[Place]) -> Iterator[bytes]:
    with _explained(path), path.open("rb") as file:
        for place in places:
            file.seek(place.start)
            content = zlib.decompressobj(-zlib.MAX_WBITS).decompress(file.read(place.length), place.size + 1)
            if digest_of(content) != place.digest:
                raise ValueError("a checksum is wrong")
            yield content


def check(path: Path, pace: Callable[[], None] = lambda: None) -> list[Entry]:
    """What the file holds, once every byte of it has been read and found right."""
    with opened(path) as (archive, entries):
        for entry in entries:
            for _ in blocks(path, archive, entry):
                pace()
    return entries


@contextmanager
def opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, list[Entry]]]:
    with _explained(path):
        archive = zipfile.ZipFile(path)
    with archive:
        if _MARK not in archive.namelist():
            raise ArchiveError(f"{path.name} is not a specsort archive file.")
        with _explained(path):
            if (number := int(archive.read(_MARK))) > FORMAT:
                raise ArchiveError(f"{path.name} is of a newer specsort (format {number}); upgrade this one.")
            entries = msgspec.json.decode(archive.read(_MANIFEST), type=_Manifest).entries
        yield archive, entries


def blocks(path: Path, archive: zipfile.ZipFile, entry: Entry) -> Iterator[bytes]:
    """A member's content. It raises after the last block if that was not what had been written."""
    digest = hashlib.sha256()
    with _explained(path), archive.open(entry.member) as member:
        while block := member.read(BLOCK_BYTES):
            digest.update(block)
            yield block
        if digest.hexdigest() != entry.sha256:
            raise ValueError(f"the checksum of {entry.member} is wrong")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    about = f"The archive file {path.name}"
    try:
        yield
    except FileNotFoundError:
        raise ArchiveError(f"{about} is needed, and is not in the archive folder. Put it back.") from None
    except (PermissionError, IsADirectoryError) as error:
        raise ArchiveError(f"{about} cannot be opened: {error.strerror}.") from None
    except ZIP_DAMAGE as error:
        raise ArchiveError(
            f"{about} is damaged or cut short ({error}). Put a good copy in its place."
        ) from None
