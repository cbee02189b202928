"""Class maps with a legend, and false-colour previews of captures."""

import colorsys
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont
from pydantic import BaseModel

from specsort.imaging.radiometry import Radiometry
from specsort_drivers.specim import Cube
from specsort_models.errors import DataError
from specsort_models.runtime.kernels import Codes
from specsort_models.runtime.legend import FLAGS
from specsort_models.units import Floats

MAX_PICTURE_LINES = 2048
# Okabe and Ito's colours stay apart under the common kinds of colour blindness.
_CLASS_COLOURS = ("#e69f00", "#56b4e9", "#009e73", "#f0e442", "#0072b2", "#d55e00", "#cc79a7")
_BACKGROUND_COLOUR = "#14181c"
_FLAG_COLOURS = ("#8a9099", "#7b2fbe", "#ffffff", "#5c4033")
# From dark to light, so that the order survives printing and colour blindness.
_RAMP, _SHADES = ("#46327e", "#2c728e", "#28ae80", "#fde725"), 201
_BELOW_COLOUR, _ABOVE_COLOUR = "#8a9099", "#d55e00"
_VISIBLE_NM = (640, 550, 460)
_LEAST_WIDTH, _MARGIN, _ROW = 256, 16, 24


class LegendEntry(BaseModel):
    name: str
    colour: str


def legend_of(names: Sequence[str]) -> list[LegendEntry]:
    return [
        LegendEntry(name=name, colour=colour) for name, colour in zip(names, colours(names), strict=False)
    ]


def colours(legend: Sequence[str]) -> list[str]:
    count = max(len(legend) - len(FLAGS) - 1, 0)
    hues = (colorsys.hsv_to_rgb(index * 0.618 % 1, 0.6, 0.85) for index in range(count))
    more = ["#" + bytes(round(255 * part) for part in rgb).hex() for rgb in hues]
    return [_BACKGROUND_COLOUR, *[*_CLASS_COLOURS, *more][:count], *_FLAG_COLOURS]


def palette(legend: Sequence[str]) -> bytes:
    return bytes.fromhex("".join(colour[1:] for colour in colours(legend)))


def thinning(lines: int) -> int:
    """A picture shows every so-manyth line."""
    return max(-(-lines // MAX_PICTURE_LINES), 1)


def shown_lines(cube: Cube, first_line: int, lines: int) -> range:
    if first_line >= cube.lines:
        raise DataError(f"The capture has only {cube.lines} lines.")
    stop = min(first_line + lines, cube.lines)
    return range(first_line, stop, thinning(stop - first_line))


def save_class_map(
    path: Path, codes: Codes, legend: Sequence[str], shares: Sequence[float], notes: list[str]
) -> None:
    rows = [f"{name[:60]} ({share:.1%})" for name, share in zip(legend, shares, strict=True)]
    _save_map(path, codes, palette(legend), dict(enumerate(rows)), notes)


def shades(places: Floats) -> Codes:
    """From places in the trained range, 0 to 1, to a quantity map's colours: none, below, the ramp, above."""
    ramp = 2 + np.nan_to_num(places).clip(0, 1) * (_SHADES - 1)
    return np.select([np.isnan(places), places < 0, places > 1], [0, 1, _SHADES + 2], ramp.round()).astype(
        np.uint8
    )


def save_quantity_map(
    path: Path, codes: Codes, name: str, trained: tuple[float, float], notes: list[str]
) -> None:
    """`codes` are `shades`."""
    stops = np.array([ImageColor.getrgb(colour) for colour in _RAMP])
    ramp = [np.interp(np.linspace(0, len(stops) - 1, _SHADES), range(len(stops)), part) for part in stops.T]
    ends = (
        bytes.fromhex((_BACKGROUND_COLOUR + _BELOW_COLOUR).replace("#", "")),
        bytes.fromhex(_ABOVE_COLOUR[1:]),
    )
    marks = {
        2 + at: f"{np.interp(at, [0, _SHADES - 1], trained):.3g}"
        for at in range(_SHADES - 1, -1, -(_SHADES // 4))
    }
    key = {_SHADES + 2: "above the trained range", **marks, 1: "below it", 0: "no value"}
    _save_map(path, codes, np.transpose(ramp).astype(np.uint8).tobytes().join(ends), key, [name[:60], *notes])


def _save_map(path: Path, codes: Codes, rgb: bytes, key: dict[int, str], notes: list[str]) -> None:
    picture = Image.fromarray(np.ascontiguousarray(codes))
    picture.putpalette(rgb)
    zoom = max(min(_LEAST_WIDTH // picture.width, MAX_PICTURE_LINES // picture.height), 1)
    picture = picture.resize((picture.width * zoom, picture.height * zoom), Image.Resampling.NEAREST)
    rows = [*key.values(), "", *notes]
    rows, font = [" ".join(row.splitlines()) for row in rows], ImageFont.load_default(15)
    left = picture.width + 2 * _MARGIN
    width = left + _ROW + int(max(map(font.getlength, rows))) + _MARGIN
    page = Image.new("RGB", (width, max(picture.height, len(rows) * _ROW) + 2 * _MARGIN), "white")
    page.paste(picture, (_MARGIN, _MARGIN))
    draw = ImageDraw.Draw(page)
    for index, row in enumerate(rows):
        draw.text((left + _ROW * (index < len(key)), _MARGIN + index * _ROW), row, "black", font)
    for index, code in enumerate(key):
        top = _MARGIN + index * _ROW
        draw.rectangle((left, top, left + 16, top + 16), tuple(rgb[3 * code : 3 * code + 3]), "black")
    page.save(path)


def preview(cube: Cube, radiometry: Radiometry, first_line: int, lines: int) -> bytes:
    """A PNG in natural colours, or for an infrared camera in three bands spread over its range."""
    nm = radiometry.wavelengths
    wanted = (
        _VISIBLE_NM
        if nm.min() <= min(_VISIBLE_NM) and nm.max() >= max(_VISIBLE_NM)
        else np.quantile(nm, [0.75, 0.5, 0.25])
    )
    bands = [int(np.abs(nm - centre).argmin()) for centre in wanted]
    counts = np.array([cube.read(line, line + 1)[0, bands] for line in shown_lines(cube, first_line, lines)])
    values = np.nan_to_num(radiometry.flat_field.of_bands(counts, bands), posinf=0, neginf=0).clip(0)
    levels = (values / (np.percentile(values, 99.5) or 1)).clip(0, 1) ** (1 / 2.2)
    file = io.BytesIO()
    Image.fromarray((255 * levels).astype(np.uint8).transpose(0, 2, 1)).save(file, "PNG", compress_level=1)
    return file.getvalue()
