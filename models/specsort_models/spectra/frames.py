"""pandas frames with one spectrum in each row and the axis in the headings. pandas is never required."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from specsort_models.errors import AxisError, DataError, SpecsortError
from specsort_models.units import Floats, XUnit, parse_x_unit

_HEADING = re.compile(r"(\D*?)(\d+(?:[.,]\d+)?(?:e[+-]\d+)?)(\D*|\W*cm\W*1\W*|\W+1/cm\W*)")
_ROLES = {"labels": ("label", "class", "category"), "samples": ("sample", "sample id", "sample_id")}


def is_frame(value: object) -> bool:
    """A DataFrame, or a Series, which is one row of it."""
    return hasattr(value, "iloc")


def row_names(value: Any) -> Any:
    """A DataFrame's index, and None for anything else."""
    return value.index if is_frame(value) and value.ndim == 2 else None


class Frame:
    """Attributes:
    x: the numbers in the headings; None where there are none, or they only count the columns.
    x_unit: where the headings name it, as in "900 nm".
    """

    def __init__(self, frame: Any) -> None:
        self._frame = frame if frame.ndim == 2 else frame.to_frame().T
        forms = defaultdict[tuple[str, str], dict[int, float]](dict)
        for at, heading in enumerate(self._frame.columns):
            if parts := _HEADING.fullmatch(str(heading).strip()):
                forms[parts[1], parts[3]][at] = float(parts[2].replace(",", "."))
        around, numbers = max(forms.items(), key=lambda form: len(form[1]), default=((), {}))
        x = np.array(list(numbers.values()))
        self._columns = list(numbers) if len(x) > 1 else list(range(self._frame.shape[1]))
        counts = len(x) < 2 or (x[0] in (0, 1) and (np.diff(x) == 1).all())
        self.x: Floats | None = None if counts else x
        self.x_unit: XUnit | None = None
        for text in around:
            with suppress(AxisError):
                self.x_unit = parse_x_unit(text)
        self._index = self._frame.index

    @property
    def y(self) -> Floats:
        try:
            values = self._frame.iloc[:, self._columns].to_numpy(na_value=np.nan)
            return np.asarray(values, dtype=np.float64, order="C")
        except (TypeError, ValueError) as error:
            raise DataError(f"The frame's spectra must hold numbers only: {error}.") from error

    def values(self, column: str) -> Floats:
        """A quantity's reference values."""
        cells = new_frame(self.names("quantities", column))[0]
        try:
            return np.asarray(cells.to_numpy(float, na_value=np.nan))
        except (TypeError, ValueError) as error:
            raise DataError(f"The frame's column {column!r} must hold numbers only: {error}.") from error

    def names(self, role: str, given: Iterable[object] | None) -> Iterable[object] | None:
        """Labels or sample ids: as given, from the column or index level so named, or from a telling one."""
        if given is not None and not isinstance(given, str):
            return list(given)
        columns = {name: self._index.get_level_values(at) for at, name in enumerate(self._index.names)}
        spectral = set(self._columns)
        columns |= {
            name: self._frame.iloc[:, at] for at, name in enumerate(self._frame.columns) if at not in spectral
        }
        found = {str(name).strip().casefold(): values for name, values in columns.items() if name is not None}
        for name in _ROLES[role] if given is None else [given.strip().casefold()]:
            if name in found:
                return list(found[name])
        if given is not None:
            listed = ", ".join(map(repr, list(found)[:20])) or "none"
            raise DataError(
                f"The frame has no column {given!r} for the {role}. Beside the axis it has: {listed}."
            )
        is_named = role == "samples" and self._index.inferred_type == "string"
        return (
            list(self._index)
            if is_named and str(self._index.name).casefold() not in _ROLES["labels"]
            else None
        )


def new_frame(rows: Any, **options: Any) -> Any:
    try:
        import pandas  # type: ignore[import-untyped]
    except ImportError as error:
        raise SpecsortError("A frame needs pandas, which is not installed.") from error
    return pandas.DataFrame(rows, **options)
