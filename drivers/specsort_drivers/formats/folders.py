"""The files of a folder, on disk or uploaded, with each measurement taken once."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from specsort_drivers.formats.file_names import parse_file_name
from specsort_drivers.formats.joining import are_twins
from specsort_drivers.formats.loading import content_of, load
from specsort_drivers.formats.recognition import NoSpectraError
from specsort_drivers.read_options import ReadOptions
from specsort_models.spectra import Spectra

_log = logging.getLogger(__name__)


def load_folder(files: Iterable[tuple[str, bytes]], options: ReadOptions) -> list[Spectra]:
    """Each file comes with its path below the folder, as in "pork/a.spc"."""
    measurements: dict[tuple[str, str], list[Spectra]] = {}
    skipped = []
    for path, data in files:
        folder, _, name = path.replace("\\", "/").rpartition("/")
        if (file := parse_file_name(name)).is_companion:
            continue
        try:
            parts = load(data, name, options, folder.strip("/"))
        except NoSpectraError as error:
            skipped.append(str(error))
            continue
        twins = measurements.setdefault((folder, file.stem), [])
        twins += [part for part in parts if not any(are_twins(part, twin) for twin in twins)]
    if not measurements:
        raise NoSpectraError(skipped[0] if skipped else "The folder holds no spectra.")
    for reason in skipped:
        _log.warning("Skipped %s", reason)
    return [part for parts in measurements.values() for part in parts]


def files_under(root: Path) -> Iterator[tuple[str, bytes]]:
    for path in sorted(_walk(root, frozenset())):
        yield path.relative_to(root).as_posix(), content_of(path)


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    """Follows links, since training folders are often made of them, but not in a circle."""
    if (real := folder.resolve()) in above:
        return
    for path in folder.iterdir():
        if path.is_dir() and not path.name.startswith((".", "__")):
            yield from _walk(path, above | {real})
        elif path.is_file() and not parse_file_name(path.name).is_companion:
            yield path
