"""Excel and OpenDocument workbooks. Each sheet is read as the text table that it would be saved as."""

import io
import zipfile
import zlib

from specsort_drivers.formats.limits import MAX_UNPACKED_BYTES, check_limit
from specsort_drivers.formats.recognition import NoSpectraError
from specsort_drivers.formats.tables import text
from specsort_drivers.formats.tables.axes import FEW_POINTS
from specsort_drivers.formats.unit_names import fold
from specsort_drivers.formats.worker import unpack_in_worker
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import DataError, IncompleteFileError, ReadError
from specsort_models.spectra import Spectra


def read_zipped(data: bytes, options: ReadOptions) -> list[Spectra]:
    return _read(data, options)


def sheets_of(data: bytes) -> dict[str, str]:
    """Each sheet by its name, as text with tabs."""
    if data.startswith(b"PK"):
        _check_zip(data)
    sheets: dict[str, str] = unpack_in_worker("workbook", data)[0]
    return sheets


def _check_zip(data: bytes) -> None:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if not any(name.startswith(("xl/", "content.xml")) for name in archive.namelist()):
                raise NoSpectraError("It is a zip archive, not a workbook; unpack it first.")
            _check_unpacked_size(archive)
    except DataError:
        raise
    except (zipfile.BadZipFile, zlib.error, RuntimeError, ValueError, EOFError, OverflowError) as error:
        raise IncompleteFileError(f"It is cut off or damaged ({error}).") from error


def _check_unpacked_size(archive: zipfile.ZipFile) -> None:
    """The stated sizes are within the limit, and true: calamine would unpack past them."""
    members = archive.infolist()
    check_limit(sum(member.file_size for member in members), MAX_UNPACKED_BYTES, "bytes when unpacked")
    for member in members:
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ReadError("It is packed in a way that no spreadsheet program uses.")
        member.file_size += 1  # zipfile stops here, and the extra byte spoils the checksum
        with archive.open(member) as content:
            while content.read(1 << 20):
                pass


def read_ole(data: bytes, options: ReadOptions) -> list[Spectra]:
    if not any(stream.encode("utf-16-le") in data for stream in ("Workbook", "Book")):
        raise ReadError(
            "It is a cut-off workbook, or a format such as Resolutions Pro BSP or Shimadzu SPC. "
            "Export the spectrum as CSV or Galactic SPC."
        )
    return _read(data, options)


def _read(data: bytes, options: ReadOptions) -> list[Spectra]:
    sheets = sheets_of(data)
    names = [name for name in sheets if options.sheet is None or fold(name) == fold(options.sheet)]
    if not names:
        raise ReadError(f"It has no sheet {options.sheet!r}. Its sheets are: {', '.join(map(repr, sheets))}.")
    parts: list[Spectra] = []
    reasons = []
    for name in sorted(names, key=lambda name: -len(sheets[name])):
        # Once spectra are found, a small table on another sheet is a list of samples or the like.
        least = FEW_POINTS if parts else 0
        if _longest_side(sheets[name]) >= least:
            try:
                parts += [part for part in _read_sheet(name, sheets[name], options) if len(part.x) >= least]
            except NoSpectraError as error:
                reasons.append(error)
    if not parts:
        raise reasons[0]
    return sorted(parts, key=lambda part: names.index(part.metadata[0]["sheet"]))


def _longest_side(cells: str) -> int:
    return max(cells.count("\n"), cells.partition("\n")[0].count("\t"))


def _read_sheet(name: str, cells: str, options: ReadOptions) -> list[Spectra]:
    try:
        parts = text.read(cells.encode(), options, separator="\t" if "\t" in cells else None)
    except DataError as error:
        raise type(error)(f"Sheet {name!r}: {error}") from None
    return [part.replace(metadata=[{**entry, "sheet": name} for entry in part.metadata]) for part in parts]
