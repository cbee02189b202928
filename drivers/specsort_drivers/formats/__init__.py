"""Readers for instrument exports and tables."""

from specsort_drivers.formats.file_names import FileName, parse_file_name
from specsort_drivers.formats.reading import (
    read,
    read_all,
    read_bytes,
    read_files,
    read_labelled,
    wanted_from,
)
from specsort_drivers.formats.references import Wanted
from specsort_drivers.read_options import ReadOptions

__all__ = [
    "FileName",
    "ReadOptions",
    "Wanted",
    "parse_file_name",
    "read",
    "read_all",
    "read_bytes",
    "read_files",
    "read_labelled",
    "wanted_from",
]
