"""An instrument's two-column exports differ only in their values, so one search for the layout serves all.

A text follows the last one only where the search would end the same way. Any other is read in full.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from specsort_drivers.formats.numbers import decimal_mark
from specsort_drivers.formats.scale import seems_percent
from specsort_drivers.formats.tables.axes import FEW_POINTS, LOWEST_AXIS, starts_apart
from specsort_drivers.formats.tables.axis_column import AxisColumn, headings_above
from specsort_drivers.formats.tables.blocks import parse_rows
from specsort_drivers.formats.tables.body import Body
from specsort_drivers.formats.tables.decimals import Mark
from specsort_drivers.formats.tables.delimited import Table
from specsort_drivers.formats.unit_names import names_axis
from specsort_drivers.read_options import ReadOptions
from specsort_models.spectra import Spectra
from specsort_models.units import Floats, XUnit, YUnit

_MOST_BYTES = 1 << 21
_BOTH = np.ones(2, bool)


@dataclass(frozen=True)
class _Precedent:
    """`titles` is the text above the values, and `sampled` the first row of them that the search samples."""

    text: bytes
    options: ReadOptions
    titles: bytes
    separator: str
    sampled: int
    points: int
    x_unit: XUnit | None
    y_unit: YUnit | None
    columns: dict[str, str]
    mark: Mark

    def read(self, text: bytes) -> Spectra | None:
        first_x_ends = self.text.find(self.separator.encode(), len(self.titles)) + 1
        if not text.startswith(self.text[:first_x_ends]) or self._own is None:
            return None
        if (pair := self._pair(text)) is None:
            return None
        x, y = pair
        if (x.tobytes(), seems_percent(y)) != self._own:
            return None
        return Spectra(
            x, y, x_unit=self.x_unit, y_unit=self.y_unit, metadata=[self.mark.facts({**self.columns})]
        )

    @cached_property
    def _own(self) -> tuple[bytes, bool] | None:
        """Its x and the scale of its values, if the values had no say in taking x for the axis."""
        if (pair := self._pair(self.text)) is None:
            return None
        x, y = pair
        is_plain = len(x) == self.points and x.min() > LOWEST_AXIS and not starts_apart(x)
        return (x.tobytes(), seems_percent(y)) if is_plain else None

    def _pair(self, text: bytes) -> Floats | None:
        """x and y, if every row is two finite numbers with a decimal mark that is beyond doubt."""
        rows = text[len(self.titles) :]
        if len(rows) > _MOST_BYTES or not rows.endswith(b"\n") or b'"' in rows:
            return None
        is_padded = any(blank.encode() in rows for blank in " \t" if blank != self.separator)
        if is_padded and Table(text).separator != self.separator:
            return None
        line = b"".join(rows.split(b"\n", self.sampled + 1)[self.sampled :][:1]).decode(errors="replace")
        mark = decimal_mark(line.strip().split(self.separator)[-1:])
        if not mark or not (parsed := parse_rows(rows, self.separator, mark, _BOTH)):
            return None
        numbers, is_plain = parsed
        pair = numbers.T.copy()
        return pair if is_plain.all() and np.isfinite(pair).all() and (pair[0] != pair[1]).all() else None


_last: _Precedent | None = None


def follow(text: bytes, options: ReadOptions) -> Spectra | None:
    """What a full reading would give, if the text differs from the last export in its values alone."""
    last = _last
    return last.read(text) if last and last.options == options else None


def remember(
    text: bytes, options: ReadOptions, table: Table, body: Body, axis: AxisColumn, spectrum: Spectra
) -> None:
    """Note a text that was read in full, if it is one spectrum beside its axis."""
    global _last
    titles = len(axis.titles)
    if (
        len(text) <= _MOST_BYTES
        and not (options.decimal or options.axis)
        and (body.width, axis.column) == (2, 0)
        and axis.likeness >= 0
        and not any(map(names_axis, headings_above(axis.titles, 1)))
        # So that no title is among the rows that show the separator.
        and len(table) >= max(10 * titles, 2 * FEW_POINTS)
    ):
        _last = _Precedent(
            text=text,
            options=options,
            titles=table.text_above(titles),
            separator=table.separator,
            sampled=body.first_sampled - titles,
            points=len(spectrum.x),
            x_unit=spectrum.x_unit,
            y_unit=spectrum.y_unit,
            columns={**spectrum.metadata[0]["columns"]},
            mark=Mark("," if "decimal" in spectrum.metadata[0] else "."),
        )
