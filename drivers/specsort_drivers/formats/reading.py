"""From an upload, a file or a folder to Spectra."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from specsort_drivers.formats.folders import files_under, load_folder
from specsort_drivers.formats.identity import identify
from specsort_drivers.formats.joining import join
from specsort_drivers.formats.loading import content_of, load
from specsort_drivers.formats.references import Wanted
from specsort_drivers.formats.unit_names import fold
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import ReadError
from specsort_models.spectra import Spectra
from specsort_models.units import NEVER_CLASSIFIED

_DEFAULTS = ReadOptions()


def read(
    path: str | PathLike[str],
    *,
    quantities: Sequence[str] = (),
    values: str | PathLike[str] | None = None,
    **options: Any,
) -> Spectra:
    """The spectra of a file, or of a folder with one subfolder for each class.

    `quantities` names columns of reference values, in the file itself or in the table `values`.
    The options are those of the commands, such as `y_unit` and `label_from`.
    """
    chosen, wanted = ReadOptions(**options), wanted_from(quantities, values)
    return _as_one(_load_path(Path(path), chosen, wanted), chosen, wanted=wanted)


def wanted_from(quantities: Sequence[str], values: str | PathLike[str] | None) -> Wanted:
    file = None if values is None else (Path(values).name, content_of(Path(values)))
    return Wanted([quantities] if isinstance(quantities, str) else list(quantities), file)


def read_labelled(
    path: str | PathLike[str],
    options: ReadOptions = _DEFAULTS,
    wanted: Wanted | None = None,
    need_labels: bool = True,
) -> Spectra:
    """As `read`, but missing or doubtful classes are an error that names the option to give."""
    return _as_one(_load_path(Path(path), options, wanted), options, need_labels=need_labels, wanted=wanted)


def read_files(
    files: Iterable[tuple[str, bytes]],
    options: ReadOptions = _DEFAULTS,
    *,
    need_labels: bool = False,
    wanted: Wanted | None = None,
) -> Spectra:
    """As `read` or `read_labelled`, for a folder in memory: pairs such as ("pork/a.spc", content)."""
    return _as_one(load_folder(files, options), options, need_labels=need_labels, wanted=wanted)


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


def _load_path(path: Path, options: ReadOptions, wanted: Wanted | None = None) -> list[Spectra]:
    if path.is_dir():
        # The file of values may lie among the spectra.
        values = wanted.values[1] if wanted and wanted.values else None
        return load_folder((file for file in files_under(path) if file[1] != values), options)
    return load(content_of(path), path.name, options, hashed=True)


def _as_one(
    parts: list[Spectra], options: ReadOptions, *, need_labels: bool = False, wanted: Wanted | None = None
) -> Spectra:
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
    return identify(joined, options, need_labels=need_labels, wanted=wanted)
