"""The files of a folder, on disk or uploaded, with each measurement taken once."""

import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from specsort_drivers.formats.file_names import is_digest, parse_file_name, telling_folders
from specsort_drivers.formats.joining import are_twins
from specsort_drivers.formats.loading import content_of, load
from specsort_drivers.formats.recognition import NoSpectraError, UnreadFormatError
from specsort_drivers.read_options import ReadOptions
from specsort_models.spectra import Spectra

_log = logging.getLogger(__name__)


def load_folder(files: Iterable[tuple[str, bytes]], options: ReadOptions) -> list[Spectra]:
    """Each file comes with its path below the folder, as in "pork/a.spc"."""
    measurements: dict[tuple[str, str], list[Spectra]] = {}
    skipped: list[str] = []
    digests: list[tuple[str, str, bytes]] = []
    unread: dict[tuple[str, str], UnreadFormatError] = {}

    def take(folder: str, name: str, data: bytes) -> None:
        key = "/".join(telling_folders(folder, name)), parse_file_name(name).stem
        try:
            parts = load(data, name, options, folder, hashed=True)
        except NoSpectraError as error:
            skipped.append(str(error))
        except UnreadFormatError as error:
            unread[key] = error
        else:
            twins = measurements.setdefault(key, [])
            twins += [part for part in parts if not any(are_twins(part, twin) for twin in twins)]

    for path, data in files:
        folder, _, name = path.replace("\\", "/").rpartition("/")
        if is_digest(name) and not name.startswith("."):
            digests.append((folder.strip("/"), name, data))
        elif not parse_file_name(name).is_companion:
            take(folder.strip("/"), name, data)
    # Where only the means were kept, they are the measurements.
    with_scans = {parts[0].metadata[0].get("folder", "") for parts in measurements.values()}
    for folder, name, data in digests:
        if folder not in with_scans and "_combined" not in name:
            take(folder, name, data)
    # A vendor's own file may lie beside its export, a.asd beside a.txt or a.asd.txt.
    exported = {*measurements, *((folder, stem.rpartition(".")[0]) for folder, stem in measurements)}
    for key in sorted(unread.keys() - exported):
        raise unread[key]
    if not measurements:
        raise NoSpectraError(skipped[0] if skipped else "The folder holds no spectra.")
    for reason in skipped:
        _log.warning("Skipped %s", reason)
    return [part for parts in measurements.values() for part in parts]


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
