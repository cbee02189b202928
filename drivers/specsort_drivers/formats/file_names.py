"""What the name of a vendor's file says about the measurement in it."""

import re
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

_MICROLAB = re.compile(r"(?P<sample>.+)_(?:(?P<time>\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d)|(?P<counter>\d{4}))")
# The NIRscan programs save one scan whole, and again as absorbance, reflectance and bare intensity.
_NIRSCAN = re.compile(r"(?P<stem>.*\d{8}_\d{6}(?:_Error_Detected)?)(?:_(?P<view>[air]))?")
# InnoSpectra's GUI puts the word before the date, or after the date of a scan with an error.
_DIGEST = re.compile(
    r"_(?:average|combined)_(?:\d{8}_\d{6}|\d{6}_Error_Detected)|\d{8}_\d{6}(?:_Error_Detected)?_(?:average|combined)"
)
_MICROLAB_SUFFIXES = {".a2r", ".asp", ".spc", ".fir", ".csv"}
# RESULT's reports and plots, and what operating systems and office programs leave in a folder.
_COMPANION_SUFFIXES = {
    *(".htm", ".html", ".pdf", ".doc", ".docx", ".md", ".png", ".jpg", ".jpeg", ".bmp", ".gif"),
    *(".tmp", ".part", ".log", ".ini", ".db", ".lnk", ".specsort", ".toml"),
}
_CONTAINERS = {"data", "raw data", "raw_data", "spectra", "scans", "export", "exports", "files", "results"}


class FileName(NamedTuple):
    """`stem` is shared by a measurement's twins, `sample` by its replicates. `time` is local."""

    stem: str
    sample: str
    time: datetime | None
    is_companion: bool


def is_digest(name: str) -> bool:
    """The mean or the collection of scans that each have a file of their own."""
    return name.lower().endswith(".csv") and bool(_DIGEST.search(name))


def is_failed_scan(name: str) -> bool:
    return "_error_detected" in name.lower()


def parse_file_name(name: str) -> FileName:
    base = name.replace("\\", "/").rpartition("/")[2]
    dot = base.rfind(".")
    stem, suffix = (base[:dot], base[dot:].lower()) if 0 < dot < len(base) - 1 else (base, "")
    is_companion = suffix in _COMPANION_SUFFIXES or base.startswith((".", "~$")) or is_digest(name)
    if parts := _NIRSCAN.fullmatch(stem):
        return FileName(parts["stem"], parts["stem"], None, is_companion or parts["view"] == "i")
    if suffix in _MICROLAB_SUFFIXES and (parts := _MICROLAB.fullmatch(stem)):
        time = None
        with suppress(ValueError):
            time = datetime.strptime(parts["time"], "%Y-%m-%dT%H-%M-%S") if parts["time"] else None  # noqa: DTZ007
        # Any program writes CSV and SPC, and its LOT_2027 is no count of scans.
        is_certain = parts["time"] or suffix not in (".csv", ".spc")
        return FileName(stem, parts["sample"] if is_certain else stem, time, is_companion)
    return FileName(stem, stem, None, is_companion)


def telling_folders(folder: str, name: str) -> list[str]:
    """The subfolders that may name a class or a sample, which pork/csv and pork/spectra do only once."""
    kind = name.rpartition(".")[2].casefold()
    parts = [part for part in folder.split("/") if part.casefold() not in ("", kind, f"{kind} files")]
    return parts[:1] + [part for part in parts[1:] if part.casefold() not in _CONTAINERS]
