"""What was dropped, as the files of one folder: zips opened, and outer folders taken off."""

import io
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence

from specsort.names import composed
from specsort_drivers.formats.file_names import parse_file_name
from specsort_drivers.formats.limits import MAX_UNPACKED_BYTES
from specsort_models.errors import LimitError, ReadError
from specsort_models.spectra import name_key

MAX_FILES = 20_000
File = tuple[str, bytes]


def unpack(dropped: Sequence[File], classes: Collection[str] = ()) -> tuple[list[File], list[str]]:
    """The files in the order of their paths, and the outer folders. One of the `classes` is no outer one."""
    files: list[File] = []
    for path, content in dropped:
        files += _zipped(path, content, files) if path.lower().endswith(".zip") else [(path, content)]
    paths = [(composed(path).replace("\\", "/").strip("/").split("/"), content) for path, content in files]
    paths = sorted(each for each in paths if not any(name.startswith((".", "__")) for name in each[0][:-1]))
    telling = [path for path, _ in paths if not parse_file_name(path[-1]).is_companion]
    known, outer = set(map(name_key, classes)), list[str]()
    for level in zip(*(path[:-1] for path in telling), strict=False):
        if len(set(level)) > 1 or name_key(level[0]) in known:
            break
        outer.append(level[0])
    found: dict[str, bytes] = {}
    for parts, content in paths:
        path = "/".join(parts[len(outer) :] or parts[-1:])
        if found.setdefault(path, content) != content and parts in telling:
            raise ReadError(f"Two different files are called {path}. Put each in its class's folder.")
    return list(found.items()), outer


def _zipped(path: str, content: bytes, before: Sequence[File]) -> list[File]:
    """A zip stands for a folder of its name."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            size = sum(entry.file_size for entry in entries) + sum(len(data) for _, data in before)
            if size > MAX_UNPACKED_BYTES or len(entries) + len(before) > MAX_FILES:
                raise LimitError(
                    f"{path}: Unpacked, the files may have {MAX_UNPACKED_BYTES >> 20} MiB, and number "
                    f"{MAX_FILES:,}. Add them in several parts."
                )
            return [(f"{path[:-4]}/{name}", data) for name, data in _contents(archive, entries)]
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise ReadError(
            f"{path}: The zip is damaged, has a password or is packed in an unusual way. Use its folder."
        ) from None


def _contents(archive: zipfile.ZipFile, entries: list[zipfile.ZipInfo]) -> Iterator[File]:
    for entry in entries:
        # Only these two are unpacked a piece at a time, so that the stated size is a limit.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile
        with archive.open(entry) as file:
            yield _name(entry), file.read(entry.file_size + 1)


def _name(entry: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 without the flag that says so, and the name may be a class."""
    try:
        return entry.filename if entry.flag_bits & 0x800 else entry.filename.encode("cp437").decode()
    except UnicodeError:
        return entry.filename
