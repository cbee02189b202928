"""Which reader a file needs, judged by its content."""

import pkgutil
import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

from specsort_drivers.formats.encoding import as_utf8
from specsort_drivers.read_options import ReadOptions
from specsort_models.errors import ReadError
from specsort_models.spectra import Spectra

Reader = Callable[[bytes, ReadOptions], list[Spectra]]


class NoSpectraError(ReadError):
    """A file or sheet that is something other than spectra, such as notes."""


class FailedScanError(NoSpectraError):
    """A scan during which the instrument reported a fault."""

    ADVICE = (
        "The instrument reported an error during this scan. Clear the error in its software, and scan again."
    )


class UnreadFormatError(ReadError):
    """A vendor's format that is known, but must be exported first."""


class Format(NamedTuple):
    """`signature` is a pattern for the start of the file. `reader` is imported when first needed."""

    name: str
    signature: bytes
    reader: str

    def read(self, data: bytes, options: ReadOptions) -> list[Spectra]:
        return _imported(self.reader)(data, options)


_imported: Callable[[str], Reader] = cache(pkgutil.resolve_name)


# SPC shows only a version letter. Text with K, L or M there has no NUL, or in UTF-16 one to each letter.
_NOT_TEXT = rb"(?!(?:\0[^\0]){4}).{0,30}\0"
# Version 4 has no banner: a variable's type, shape, "is complex", and its name with that name's length.
_MATLAB_4 = rb"[\0\x01\x0a\x14\x1e\x28\x32\x33]\0{3}.{8}[\0\x01]\0{3}[\x02-\x40]\0{3}[A-Za-z]\w*\0"

# In each table the first match wins.
FORMATS = [
    Format("MATLAB", _MATLAB_4, "specsort_drivers.formats.matlab:read_version_4"),
    Format("NIRscan DAT", rb"tpl\x00", "specsort_drivers.formats.nirscan_dat:read"),
    Format(
        "InnoSpectra DAT",
        rb"\x01\0\0\0.{104}[\x01\x02\x04\x08\x10\x20\x40].[\0-\x02]",
        "specsort_drivers.formats.innospectra_dat:read",
    ),
    Format("MicroLab A2R", rb"\x97\0\0\0\x03\xa0\x36\x27", "specsort_drivers.formats.microlab:read_a2r"),
    Format("OMNIC", rb"Spectral Data File", "specsort_drivers.formats.containers:read_omnic"),
    Format("OPUS", rb"\n\n\xfe\xfe", "specsort_drivers.formats.containers:read_opus"),
    Format("PerkinElmer SP", rb"PEPE2D", "specsort_drivers.formats.containers:read_perkin_elmer"),
    Format("MATLAB", rb"MATLAB 5\.0 MAT-file|.{124}\0\x01IM", "specsort_drivers.formats.matlab:read"),
    Format("workbook", rb"PK\x03\x04", "specsort_drivers.formats.tables.workbook:read_zipped"),
    Format("workbook", rb"\xd0\xcf\x11\xe0", "specsort_drivers.formats.tables.workbook:read_ole"),
    Format("SPC", rb".K" + _NOT_TEXT, "specsort_drivers.formats.spc:read"),
    Format("SPC", rb".M" + _NOT_TEXT, "specsort_drivers.formats.spc:read_old"),
]
_FOSS = "It is a FOSS file (WinISI, ISIscan or Vision); export its spectra as CSV or JCAMP-DX."
_REFUSED = {
    rb"A2R[23]\xff": "It is an Apple II disk image, which shares the extension of MicroLab's files.",
    rb"Spectral Exte File": "It is an OMNIC series; save its spectra as SPA or SPG.",
    rb"(?:\xef\xbb\xbf)?(?i:ENVI)\s*\n": "It is the header of an image cube; use `specsort map` or `train`.",
    rb"MATLAB 7\.3": "It is in MATLAB's HDF5 format; save it with save(..., '-v7').",
    rb"\x97\0\0\0": "It is of an unknown MicroLab version; export it as SPC or ASP.",
    rb"PEPE.{0,60}\0": "It is a PerkinElmer image or data set; export its spectra as SP, CSV or JCAMP-DX.",
    rb"(?:ASD|as[1-9d]).{0,200}\0\0": "It is an ASD FieldSpec or LabSpec file; export it as ASCII text.",
    rb"NIRCAL Project": "It is a Buchi NIRCal project; export its spectra as JCAMP-DX or a table.",
    rb"[\x01-\x03]\0.{0,254}(?:ISIscan|WinISI|NIRSystems|NIRS ?[DX])": _FOSS,
    rb"\x11Varian UV": "It is a Cary WinUV file; export it as CSV.",
    rb".L" + _NOT_TEXT: "It is a big-endian SPC file; export it as CSV or JCAMP-DX.",
}
# These are matched against, and their readers given, the text as UTF-8.
_TABLE_READER = "specsort_drivers.formats.tables.text:read"
TEXT_FORMATS = [
    # Shimadzu's text export borrows four lines of JCAMP-DX.
    Format("text table", rb"(?:##(?:TITLE|DATA TYPE|[XY]UNITS)=[^\n]*\n){4}\s*\d", _TABLE_READER),
    Format(
        "JCAMP-DX",
        rb"\s*+(?:\$\$[^\n]*\s*+)*+##(?i:TITLE) *=|(?:[^#]*+#)+?(?<=\n#)#(?i:JCAMP)",
        "specsort_drivers.formats.jcamp:read",
    ),
    Format(
        "MicroLab ASP",
        rb"(?!(?:\s*\d{1,2}\s*\n){3})"  # a list of class numbers
        rb"\s*\d{1,18}(?:\s*\Z|(?: *\r?\n\s*[\d.,]+(?=\s*\n|\s*\Z)){1,2}(?:\s*\Z|\s+\d{1,3}(?=\s*\n|\s*\Z)))",
        "specsort_drivers.formats.microlab:read_asp",
    ),
    Format(
        "NIRscan CSV",
        rb"(?:[^ ]*+ )+?"  # from space to space, which leaps over rows of numbers
        rb"(?i:(?<=Scan )Config (?:Name|Info)|(?<=Host )Date-Time|(?<=Sample )Signal \(unitless\))",
        "specsort_drivers.formats.nirscan_csv:read",
    ),
    Format("text table", rb"", _TABLE_READER),
]


def _any_of(signatures: Iterable[bytes]) -> re.Pattern[bytes]:
    """One pattern with a group for each signature, so these must have no groups of their own."""
    return re.compile(b"|".join(b"(%b)" % signature for signature in signatures), re.DOTALL)


_BINARY, _TEXT = (_any_of(format.signature for format in formats) for formats in (FORMATS, TEXT_FORMATS))
_UNREAD = _any_of(_REFUSED)


def recognise(data: bytes, name: str, options: ReadOptions) -> tuple[Format, bytes]:
    """The format, and the content as its reader takes it."""
    if (at := _first_match(_BINARY, data)) is not None:
        return FORMATS[at], data
    if (at := _first_match(_UNREAD, data)) is not None:
        raise UnreadFormatError(list(_REFUSED.values())[at])
    if b"\0\0\0\0" in data[:512]:  # not even UTF-16 has these
        if name.lower().endswith((".nir", ".cal", ".da")):  # FOSS's older files have no signature
            raise UnreadFormatError(_FOSS.replace("is a", "seems to be a"))
        raise NoSpectraError("It is in no known format. Export its spectra as CSV, SPC or JCAMP-DX.")
    text = as_utf8(data, options.encoding)
    return TEXT_FORMATS[_first_match(_TEXT, text) or 0], text


def _first_match(signatures: re.Pattern[bytes], data: bytes) -> int | None:
    match = signatures.match(data, 0, 4096)
    return match.lastindex - 1 if match and match.lastindex else None
