"""What was dropped, as the files of one folder: zips opened, and outer folders taken off."""

from collections.abc import Collection, Sequence

from specsort.names import composed
from specsort_drivers.formats import archives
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
        files += _zipped(path, content, files) if archives.is_archive(path) else [(path, content)]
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
    members = archives.unpack(path, content)
    together = [*before, *members]
    if sum(len(data) for _, data in together) > MAX_UNPACKED_BYTES or len(together) > MAX_FILES:
        raise LimitError(
            f"{path}: Unpacked, the files may have {MAX_UNPACKED_BYTES >> 20} MiB, and number "
            f"{MAX_FILES:,}. Add them in several parts."
        )
    return [(f"{path[:-4]}/{name}", data) for name, data in members]
