"""The sizes past which a file is refused."""

from specsort_models.errors import LimitError

MAX_FILE_BYTES = 1 << 30
MAX_UNPACKED_BYTES = 1 << 28
MAX_VALUES = 100_000_000
MAX_POINTS = 1_000_000
MAX_SPECTRA = 1_000_000
MAX_AXES = 10_000
MAX_TEXT_CELLS = 5_000_000


def check_limit(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise LimitError(f"It has {amount:,} {what}; the limit is {limit:,}.")


def check_text_cells(spectra: int, headings: int) -> None:
    check_limit(spectra * headings, MAX_TEXT_CELLS, "cells beside its spectra")


def check_shape(spectra: int, points: int) -> None:
    check_limit(points, MAX_POINTS, "points in a spectrum")
    check_limit(spectra, MAX_SPECTRA, "spectra")
    check_limit(spectra * points, MAX_VALUES, "values")
