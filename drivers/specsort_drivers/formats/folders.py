"""The files of a folder, on disk or uploaded, with each measurement taken once."""

import logging
import os
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from specsort_drivers.formats.file_names import is_digest, parse_file_name, telling_folders
from specsort_drivers.formats.joining import are_twins
from specsort_drivers.formats.loading import content_of, load
from specsort_drivers.formats.recognition import NoSpectraError, UnreadFormatError
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import DataError
from specsort_models.spectra import Spectra

_log = logging.getLogger(__name__)

_Key = tuple[str, str]
_NO_MEASUREMENT = "It is no measurement."


class Finding(NamedTuple):
    """What one file of a folder turned out to be. Files with one `key` may hold the same measurement.

    `parts` is all that it holds, and `new` what no file before it did. One that is passed over has a
    `remark`, and one that cannot be read an `error`.
    """

    path: str
    content: bytes
    key: _Key
    parts: Sequence[Spectra] = ()
    new: Sequence[Spectra] = ()
    remark: str = ""
    error: DataError | None = None


def load_folder(files: Iterable[tuple[str, bytes]], options: ReadOptions) -> list[Spectra]:
    """Each file comes with its path below the folder, as in "pork/a.spc"."""
    measurements: dict[_Key, list[Spectra]] = {}
    skipped: list[str] = []
    for file in sort_out(files, lambda data, name, folder: load(data, name, options, folder, hashed=True)):
        if isinstance(file.error, NoSpectraError):
            skipped.append(str(file.error))
        elif file.error:
            raise file.error
        elif file.new:
            measurements.setdefault(file.key, []).extend(file.new)
    if not measurements:
        raise NoSpectraError(skipped[0] if skipped else "The folder holds no spectra.")
    for reason in skipped:
        _log.warning("Skipped %s", reason)
    return [part for parts in measurements.values() for part in parts]


def sort_out(
    files: Iterable[tuple[str, bytes]], read: Callable[[bytes, str, str], list[Spectra]]
) -> Iterator[Finding]:
    """Tell measurements from their twins and companions. `read` gets a file's content, name and folder."""
    taken = defaultdict[_Key, list[tuple[str, Spectra]]](list)
    with_scans: set[str] = set()
    digests: list[tuple[Finding, str, str]] = []
    unread = deque[Finding]()

    def take(file: Finding, folder: str, name: str) -> Iterator[Finding]:
        try:
            parts = read(file.content, name, folder)
        except UnreadFormatError as error:
            unread.appendleft(file._replace(content=b"", error=error.with_traceback(None)))
        except DataError as error:
            yield file._replace(error=error)
        else:
            known = taken[file.key]
            twins = [next((other for other, each in known if are_twins(part, each)), None) for part in parts]
            new = [part for part, twin in zip(parts, twins, strict=True) if twin is None]
            known += [(name, part) for part in new]
            if new and not is_digest(name):
                with_scans.add(folder)
            remark = "" if new else f"It is the same measurement as {twins[0]}."
            yield Finding(file.path, file.content, file.key, parts, new, remark)

    for path, data in files:
        folder, _, name = path.replace("\\", "/").rpartition("/")
        folder, named = folder.strip("/"), parse_file_name(name)
        file = Finding(path, data, ("/".join(telling_folders(folder, name)), named.stem))
        if not named.is_companion:
            yield from take(file, folder, name)
        elif is_digest(name) and not name.startswith(".") and "_combined" not in name:
            digests.append((file, folder, name))
        else:
            yield file._replace(remark=_NO_MEASUREMENT)
    # Where only the means were kept, they are the measurements.
    for file, folder, name in digests:
        yield from (
            [file._replace(remark=_NO_MEASUREMENT)] if folder in with_scans else take(file, folder, name)
        )
    # A vendor's own file may lie beside its export, a.asd beside a.txt or a.asd.txt.
    exported = {*taken, *((folder, stem.rpartition(".")[0]) for folder, stem in taken)}
    for file in sorted(unread, key=lambda file: file.key):
        yield file._replace(remark=str(file.error), error=None) if file.key in exported else file


def files_under(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[tuple[str, bytes]]:
    """In the order of their paths. Follows links, as training folders often have, but not in a circle."""
    if (real := folder.resolve()) in above:
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: os.path.normcase(entry.name)):
        name = entry.name
        known = Path(entry) if entry.is_symlink() else entry  # a link to itself is then neither, and no error
        if known.is_dir() and not name.startswith((".", "__")):
            yield from ((f"{name}/{path}", data) for path, data in files_under(folder / name, above | {real}))
        elif known.is_file() and (is_digest(name) or not parse_file_name(name).is_companion):
            yield name, content_of(entry)
