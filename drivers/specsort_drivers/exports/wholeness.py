"""Whether an export is whole. Unlike the binary formats, a text has no count or checksum to say so."""

import math
from enum import Enum
from pathlib import PurePath

import numpy as np

from specsort_drivers.exports.twins import shared_points
from specsort_models.spectra import Spectra
from specsort_models.units import Floats

_TEXT_SUFFIXES = {".csv", ".tsv", ".txt", ".prn", ".dpt", ".asc", ".tab", ".xy"}


class Doubt(Enum):
    """How many times the settling time a file must stay unchanged before it counts as whole."""

    NONE = 0
    UNPROVEN = 10
    SHORTER_THAN_USUAL = 60
    CUT_OFF = math.inf


def has_text_suffix(name: str) -> bool:
    return PurePath(name).suffix.lower() in _TEXT_SUFFIXES


def ends_line(content: bytes) -> bool:
    return content.rstrip(b"\0\x1a").endswith((b"\n", b"\r"))


def is_text(part: Spectra) -> bool:
    source = part.metadata[0]
    return has_text_suffix(source.get("file", "")) or source.get("format") == "text table"


def doubt_about(content: bytes, part: Spectra, model: Floats | None, usual: Floats | None) -> Doubt:
    """For a file that runs along its axis. `usual` is the axis of the instrument's last whole text."""
    if not is_text(part):
        # A copy onto a share has its full size from the start, and zeros where its values are still to come.
        is_blank = content.endswith(bytes(8)) and not (part.y[-1, :2].any() and part.y[-1, -2:].any())
        return Doubt.UNPROVEN if is_blank else Doubt.NONE
    if model is not None and _stops_along(part.x, model):
        return Doubt.CUT_OFF
    as_the_model = model is not None and _spans(part.x, model)
    if usual is not None and _stops_along(part.x, usual):
        return Doubt.UNPROVEN if as_the_model else Doubt.SHORTER_THAN_USUAL
    is_known = as_the_model or (usual is not None and _spans(part.x, usual))
    return Doubt.NONE if is_known and ends_line(content) else Doubt.UNPROVEN


def continues(content: bytes, piece: bytes) -> bool:
    return content.startswith(piece.rstrip(b"\0"))


def _spans(x: Floats, axis: Floats) -> bool:
    """Whether x ends where the axis does. A text that goes further may have any length."""
    return bool((np.abs(x[[0, -1]] - axis[[0, -1]]) <= np.diff(axis)[[0, -1]] / 2).all())


def _stops_along(x: Floats, axis: Floats) -> bool:
    _, shared = shared_points(x, axis)
    on_the_grid = len(shared) == len(x) == shared[-1:].sum() - shared[:1].sum() + 1
    return bool(on_the_grid and len(x) < len(axis) - 1 and (shared[0] == 0) != (shared[-1] == len(axis) - 1))
