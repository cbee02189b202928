"""The geometry of the reports' charts, in SVG coordinates. The templates draw it."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from specsort_models.units import Floats, XUnit

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 900, 76, 26, 12, 46
_MOST_POINTS = 900
_X_TITLES = {
    XUnit.WAVENUMBER: "Wavenumber (cm⁻¹)",
    XUnit.NANOMETRE: "Wavelength (nm)",
    XUnit.MICROMETRE: "Wavelength (µm)",
    XUnit.RAMAN_SHIFT: "Raman shift (cm⁻¹)",
    None: "Spectral axis (unit not stated)",
}
# Okabe and Ito's colours, which stay apart with any common colour blindness; yellow is too faint on white.
_COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222"
_DASHES = "none", "9 3", "2 3", "12 3 2 3", "5 5"
_MARKERS = (
    "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0z",
    "m-3.5-3.5h7v7h-7z",
    "m0-5 4.5 8h-9z",
    "m0-5 5 5-5 5-5-5z",
    "m0 5 4.5-8h-9z",
)


class Style(NamedTuple):
    """Classes differ by dash and marker as well as by colour."""

    colour: str
    dash: str
    marker: str

    @classmethod
    def of(cls, index: int) -> "Style":
        return cls(_COLOURS[index % 7], _DASHES[index % 5], _MARKERS[index % 5])


@dataclass(frozen=True)
class Axis:
    """Values from `start` to `stop` lie on pixels from `first` to `last`."""

    title: str
    start: float
    stop: float
    first: float
    last: float

    def place(self, values: Floats) -> Floats:
        return self.first + (values - self.start) / (self.stop - self.start) * (self.last - self.first)

    def ticks(self) -> list[tuple[float, str]]:
        """Pixels and labels of round values."""
        low, high = sorted((self.start, self.stop))
        rough = (high - low) / (9 if self.first < self.last else 6)
        step = next(s for f in (1, 2, 5, 10) if (s := f * 10.0 ** math.floor(math.log10(rough))) >= rough)
        values = np.arange(math.ceil(low / step), math.floor(high / step) + 1, dtype=np.float64) * step
        return [(round(p, 1), f"{v:.7g}") for p, v in zip(self.place(values).tolist(), values, strict=True)]


@dataclass
class Chart:
    """`paths` are (kind, style, path data), where kind is `band`, `line` or `dots`."""

    x: Axis
    y: Axis
    height: int
    paths: list[tuple[str, Style, str]] = field(default_factory=list)
    rules: list[str] = field(default_factory=list)

    @classmethod
    def around(cls, x: Floats, y: Floats, titles: tuple[str, str], height: int = 300) -> "Chart":
        across = Axis(titles[0], *_span(x, 0.04), LEFT, WIDTH - RIGHT)
        return cls(across, Axis(titles[1], *_span(y, 0.06), height - BOTTOM, TOP), height)

    @classmethod
    def spectral(cls, x: Floats, unit: XUnit | None, y: Floats, title: str, height: int = 300) -> "Chart":
        """Wavenumbers descend, as spectroscopists draw them."""
        chart = cls.around(x, y, ("", title), height)
        start, stop = (x[-1], x[0]) if unit == XUnit.WAVENUMBER else (x[0], x[-1])
        chart.x = Axis(_X_TITLES[unit], start, stop, LEFT, WIDTH - RIGHT)
        return chart

    def line(self, x: Floats, y: Floats, style: Style) -> None:
        self.paths.append(("line", style, "".join(f"M{self._points(x[run], y[run])}" for run in _runs(y))))

    def band(self, x: Floats, low: Floats, high: Floats, style: Style) -> None:
        outlines = (
            f"M{self._points(x[run], low[run])} {self._points(x[run][::-1], high[run][::-1])}z"
            for run in _runs(high - low)
        )
        self.paths.insert(0, ("band", style, "".join(outlines)))

    def dots(self, x: Floats, y: Floats, style: Style) -> None:
        places = zip(self.x.place(x), self.y.place(y), strict=True)
        self.paths.append(("dots", style, "".join(f"M{a:.1f} {b:.1f}{style.marker}" for a, b in places)))

    def rule(self, x: float | None = None, y: float | None = None) -> None:
        """A line across the chart at one value, if that is in view."""
        across, up = self.x, self.y
        if x is not None and across.start < x < across.stop:
            self.rules.append(f"M{across.place(np.array(x)):.1f} {up.first}V{up.last}")
        if y is not None and up.start < y < up.stop:
            self.rules.append(f"M{across.first} {up.place(np.array(y)):.1f}H{across.last}")

    def _points(self, x: Floats, y: Floats) -> str:
        kept = _extremes(y)
        return " ".join(
            f"{a:.1f},{b:.1f}" for a, b in zip(self.x.place(x[kept]), self.y.place(y[kept]), strict=True)
        )


def _span(values: Floats, margin: float) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    room = max(margin * (high - low), 1e-6 * abs(high)) or 1.0
    return low - room, high + room


def _runs(values: Floats) -> list[slice]:
    """The stretches of finite values, so that a line breaks at a gap."""
    edges = np.flatnonzero(np.diff(np.isfinite(values), prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2)]


def _extremes(y: Floats) -> list[int]:
    """Enough points to draw a line with all its peaks: the lowest and highest of each stretch."""
    if len(y) <= _MOST_POINTS:
        return list(range(len(y)))
    stretches = np.array_split(np.arange(len(y)), _MOST_POINTS // 2)
    return sorted({int(s[pick(y[s])]) for s in stretches for pick in (np.argmin, np.argmax)})
