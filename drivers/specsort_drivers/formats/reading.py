"""From an upload, a file or a folder to Spectra."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from specsort_drivers.formats.folders import files_under, load_folder
from specsort_drivers.formats.identity import identify
from specsort_drivers.formats.joining import join
from specsort_drivers.formats.loading import content_of, load
from specsort_drivers.formats.unit_names import fold
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import ReadError
from specsort_models.spectra import Spectra
from specsort_models.units import NEVER_CLASSIFIED

_DEFAULTS = ReadOptions()


def read(path: str | PathLike[str], **options: Any) -> Spectra:
    """The spectra of a file, or of a folder with one subfolder for each class. See ReadOptions."""
    chosen = ReadOptions(**options)
    return _as_one(_load_path(Path(path), chosen), chosen)


def read_labelled(path: str | PathLike[str], options: ReadOptions = _DEFAULTS) -> Spectra:
    """As `read`, but missing or doubtful classes are an error that names the option to give."""
    return _as_one(_load_path(Path(path), options), options, need_labels=True)


def read_files(
    files: Iterable[tuple[str, bytes]], options: ReadOptions = _DEFAULTS, *, need_labels: bool = False
) -> Spectra:
    """As `read` or `read_labelled`, for a folder in memory: pairs such as ("pork/a.spc", content)."""
    return _as_one(load_folder(files, options), options, need_labels=need_labels)


def read_all(path: str | PathLike[str], options: ReadOptions = _DEFAULTS) -> list[Spectra]:
    """Everything in a file or folder, unconverted: one Spectra for each file, axis, sheet or variable."""
    return [identify(part, options) for part in _load_path(Path(path), options)]


def read_bytes(data: bytes, name: str, options: ReadOptions = _DEFAULTS) -> list[Spectra]:
    """As `read_all`, for a file's content. The name gives sample ids and starts every error message."""
    return [identify(part, options) for part in load(data, name, options)]


def read_parts(
    files: Iterable[tuple[str, bytes]], options: ReadOptions
) -> tuple[list[Spectra], Callable[..., Spectra]]:
    """The unconverted spectra of samples in a folder, and what joins them in that order as `read_files`."""
    parts = load_folder(files, options)
    return [part for part in parts if part.y_unit not in NEVER_CLASSIFIED], partial(_as_one, parts)


def _load_path(path: Path, options: ReadOptions) -> list[Spectra]:
    if path.is_dir():
        return load_folder(files_under(path), options)
    return load(content_of(path), path.name, options, hashed=True)


def _as_one(parts: list[Spectra], options: ReadOptions, *, need_labels: bool = False) -> Spectra:
    """Sheets or variables of one file may be versions of the same spectra, so they are not joined unasked."""
    sections = defaultdict[tuple[str | None, str, str], dict[str, None]](dict)
    for source in (part.metadata[0] for part in parts):
        for kind in source.keys() & {"sheet", "variable"}:
            sections[source.get("folder"), source["file"], kind][source[kind]] = None
    for (_, file, kind), names in sections.items():
        if len(names) > 1 and kind != fold(options.label_from or ""):
            raise ReadError(
                f"{file}: Spectra are in {', '.join(map(repr, names))}. Choose one with “{kind}”; "
                f"or, if each is a class, say “label from: {kind}”."
            )
    joined = join([part for part in parts if part.y_unit not in NEVER_CLASSIFIED] or parts)
    return identify(joined, options, need_labels=need_labels)
