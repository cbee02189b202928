"""Whether a text export is whole. Unlike the binary formats, it has no count or checksum to say so."""

from pathlib import PurePath

from specsort_drivers.exports.twins import shared_points
from specsort_models.errors import IncompleteFileError
from specsort_models.spectra import Spectra, describe_axis
from specsort_models.units import Floats

_TEXT_SUFFIXES = {".csv", ".tsv", ".txt", ".prn", ".dpt"}


def looks_whole(name: str, content: bytes, parts: list[Spectra], expected: Floats | None) -> bool:
    """False where only time can tell. Raises where the file stops part of the way along the expected axis."""
    if PurePath(name).suffix.lower() not in _TEXT_SUFFIXES:
        return True
    if expected is None:
        return False
    x = parts[0].x
    _, shared = shared_points(x, expected)
    on_the_grid = len(shared) == len(x) == shared[-1:].sum() - shared[:1].sum() + 1
    if on_the_grid and len(x) < len(expected) - 1 and (shared[0] == 0) != (shared[-1] == len(expected) - 1):
        raise IncompleteFileError(
            f"{name}: the file is cut off. It covers {describe_axis(x, parts[0].x_unit)}, "
            f"and the model's spectra cover {describe_axis(expected, parts[0].x_unit)}."
        )
    half_step = (expected[1] - expected[0]) / 2
    covers = x[0] <= expected[0] + half_step and x[-1] >= expected[-1] - half_step
    return bool(covers) and content.rstrip(b"\0").endswith((b"\n", b"\r"))
