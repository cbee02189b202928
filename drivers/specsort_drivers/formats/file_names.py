"""What the name of a vendor's file says about the measurement in it."""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import PureWindowsPath
from typing import NamedTuple

_MICROLAB = re.compile(r"(?P<sample>.+)_(?:(?P<time>\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d)|(?P<counter>\d{4}))")
# The NIRscan programs save one scan whole, and again as absorbance, reflectance and bare intensity.
_NIRSCAN = re.compile(r"(?P<stem>.*\d{8}_\d{6})(?:_(?P<view>[air]))?")
_MICROLAB_SUFFIXES = {".a2r", ".asp", ".spc", ".fir", ".csv"}
# RESULT's reports and plots, and what operating systems and office programs leave in a folder.
_COMPANION_SUFFIXES = {
    *(".htm", ".html", ".pdf", ".doc", ".docx", ".md", ".png", ".jpg", ".jpeg", ".bmp", ".gif"),
    *(".tmp", ".part", ".log", ".ini", ".db", ".lnk", ".specsort", ".toml"),
}


class FileName(NamedTuple):
    """`stem` is shared by a measurement's twins, `sample` by its replicates. `time` is local."""

    stem: str
    sample: str
    time: datetime | None
    is_companion: bool


def parse_file_name(name: str) -> FileName:
    path = PureWindowsPath(name)  # splits at either kind of slash
    suffix = path.suffix.lower()
    is_companion = suffix in _COMPANION_SUFFIXES or path.name.startswith((".", "~$"))
    if parts := _NIRSCAN.fullmatch(path.stem):
        return FileName(parts["stem"], parts["stem"], None, is_companion or parts["view"] == "i")
    if suffix in _MICROLAB_SUFFIXES and (parts := _MICROLAB.fullmatch(path.stem)):
        time = None
        with suppress(ValueError):
            time = datetime.strptime(parts["time"] or "", "%Y-%m-%dT%H-%M-%S")  # noqa: DTZ007
        return FileName(path.stem, parts["sample"], time, is_companion)
    return FileName(path.stem, path.stem, None, is_companion)
