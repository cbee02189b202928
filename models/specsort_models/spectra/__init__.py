"""Spectra on one shared axis: the value that every part of specsort passes around."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from specsort_models.errors import AxisError, DataError
from specsort_models.spectra.frames import Frame, is_frame, new_frame
from specsort_models.units import Floats, XUnit, YUnit, parse_x_unit, parse_y_unit

MAX_CLASSES = 250
MAX_QUANTITIES = 50
# Each quantity's reference values by its name, or the names of a frame's columns.
References = Mapping[str, ArrayLike] | Sequence[str]


class Spectra:
    """n spectra `y` of p points on the axis `x`. Replicates share an id in `samples`.

    Attributes:
        x: (p,) axis, strictly ascending. An axis given in another order is sorted, and y with it.
        y: (n, p) values as measured; they may be non-finite. One spectrum may be given as (p,).
        x_unit, y_unit: None where the source does not state them.
        samples: (n,) ids, or None. Replicates share an id.
        labels: (n,) class names, or None.
        quantities: each quantity's (n,) reference values, by name; NaN where one is missing.
        quantity_units: the unit of each quantity that has one, such as {"fat": "%"}.
        metadata: one JSON-ready mapping per spectrum.
        simulated: whether a simulator made the values.

    A pandas frame alone serves for x and y; `labels`, `samples` and `quantities` may then name its columns.
    """

    __slots__ = (
        "labels",
        "metadata",
        "quantities",
        "quantity_units",
        "samples",
        "simulated",
        "x",
        "x_unit",
        "y",
        "y_unit",
    )

    def __init__(
        self,
        x: ArrayLike | None = None,
        y: ArrayLike | None = None,
        *,
        x_unit: str | None = None,
        y_unit: str | None = None,
        samples: Iterable[object] | None = None,
        labels: Iterable[object] | None = None,
        quantities: References | None = None,
        quantity_units: Mapping[str, str] | None = None,
        metadata: Iterable[Mapping[str, Any]] | None = None,
        simulated: bool = False,
    ) -> None:
        if y is None and is_frame(x):
            x, y = None, x
        if is_frame(y):
            frame = Frame(y)
            if x is None:
                labels, samples = frame.names("labels", labels), frame.names("samples", samples)
                samples = None if samples == labels else samples  # an index of classes
            if x is None or _same_points(as_floats(x, "x"), frame.x):
                x, x_unit = frame.x, x_unit or frame.x_unit
            if quantities is not None and not isinstance(quantities, Mapping):
                names = [quantities] if isinstance(quantities, str) else quantities
                quantities = {name: frame.values(name) for name in names}
            y = frame.y
        if x is None or y is None:
            raise DataError("Spectra need x and y, or a frame whose headings are wavenumbers or wavelengths.")
        self.x, self.y = _ascending(as_floats(x, "x"), np.atleast_2d(as_floats(y, "y")))
        self.x_unit: XUnit | None = parse_x_unit(x_unit) if x_unit else None
        self.y_unit: YUnit | None = parse_y_unit(y_unit) if y_unit else None
        self.samples = _names(samples, len(self), "sample ids")
        self.labels = _names(labels, len(self), "labels")
        self.quantities = _quantities(quantities, len(self)) if quantities is not None else {}
        self.quantity_units = {k: v for k, v in (quantity_units or {}).items() if k in self.quantities and v}
        self.metadata: list[Mapping[str, Any]] = (
            [{} for _ in range(len(self))] if metadata is None else list(metadata)
        )
        _check_count(len(self.metadata), len(self), "metadata entries")
        self.simulated = simulated

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: int | slice | ArrayLike) -> Self:
        """The spectra picked by an index, slice, index list or boolean mask."""
        picked = np.atleast_1d(np.arange(len(self))[rows if isinstance(rows, slice) else np.asarray(rows)])
        return self.replace(
            y=self.y[picked],
            samples=None if self.samples is None else self.samples[picked],
            labels=None if self.labels is None else self.labels[picked],
            quantities={name: values[picked] for name, values in self.quantities.items()},
            metadata=[self.metadata[row] for row in picked],
        )

    def replace(self, **changes: Any) -> Self:
        """A copy with some attributes changed; the arrays are shared."""
        return type(self)(**{name: getattr(self, name) for name in Spectra.__slots__} | changes)

    def to_frame(self) -> Any:
        """A pandas frame: any `sample`, `label` and quantities, then a column for each point."""
        frame = new_frame(self.y, columns=self.x.tolist())
        for heading, names in (
            *reversed(self.quantities.items()),
            ("label", self.labels),
            ("sample", self.samples),
        ):
            if names is not None:
                frame.insert(0, heading, names)
        return frame

    def __repr__(self) -> str:
        return f"Spectra({len(self)} x {len(self.x)} points, {describe_axis(self.x, self.x_unit)})"


def as_spectra(data: object, **changes: Any) -> Spectra:
    """`Spectra` or a pandas frame, with those of the changes that are not None."""
    changes = {name: value for name, value in changes.items() if value is not None}
    if isinstance(data, Spectra):
        return data.replace(**changes) if changes else data
    if not is_frame(data):
        raise DataError(
            "This takes a frame, or Spectra from specsort.read(path) or specsort.Spectra(x, y, labels=)."
        )
    return Spectra(cast(ArrayLike, data), **changes)


def describe_axis(x: Floats, unit: str | None) -> str:
    return f"{x.min():.6g} to {x.max():.6g} {unit or ''}".rstrip()


def sample_names(spectra: Spectra, numbers: Iterable[int]) -> list[str]:
    """Each spectrum as its user knows it: by its sample id, or else by its number."""
    ids = [""] * len(spectra) if spectra.samples is None else spectra.samples.tolist()
    return [own or f"spectrum {number}" for own, number in zip(ids, numbers, strict=True)]


def name_key(name: str) -> str:
    """The same for names that differ only in case, spacing, a full stop or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold().removesuffix(".")


def one_spelling(names: Sequence[str]) -> list[str]:
    """Names with one key take their commonest spelling."""
    tidy = {name: " ".join(unicodedata.normalize("NFC", name).split()) for name in set(names)}
    keys = {name: name_key(name) for name in tidy.values()}
    usual: dict[str, str] = {}
    for name, _ in Counter(tidy[name] for name in names).most_common():
        usual.setdefault(keys[name], name)
    return [usual[keys[tidy[name]]] for name in names]


def as_floats(values: ArrayLike, name: str) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise DataError(f"{name} must hold numbers only, in rows of equal length.") from error


def _ascending(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    if x.ndim != 1 or len(x) < 2:
        raise AxisError("x must be one list of at least two numbers.")
    if y.ndim != 2:
        raise DataError(f"y must be one spectrum or a list of spectra, but it has {y.ndim} dimensions.")
    if y.shape[1] != len(x):
        raise AxisError(f"x has {len(x)} points but each spectrum in y has {y.shape[1]}.")
    if np.count_nonzero(x[1:] > x[:-1]) == len(x) - 1 and math.isfinite(x[0]) and math.isfinite(x[-1]):
        return x, y
    if not np.isfinite(x).all():
        raise AxisError("x holds a value that is not a finite number.")
    order = np.argsort(x, kind="stable")
    x = x[order]
    if (repeated := x[1:][x[1:] == x[:-1]]).size:
        raise AxisError(f"x holds the value {repeated[0]:.10g} more than once.")
    return x, y.take(order, axis=1)


def _names(values: Iterable[object] | None, count: int, what: str) -> NDArray[np.str_] | None:
    if values is None:
        return None
    if isinstance(values, np.ndarray) and values.dtype.kind == "U" and values.ndim == 1:
        names = np.array(values)
    else:
        names = np.array([values] * count if isinstance(values, str) else list(map(_name, values)), np.str_)
    _check_count(len(names), count, what)
    return names


def _name(value: object) -> str:
    """What stands for a missing value is no name: None, NaN, and pandas' NA and NaT."""
    text = str(value)
    return "" if text in ("None", "nan", "<NA>", "NaT") and not isinstance(value, str) else text


def _same_points(x: Floats, headings: Floats | None) -> bool:
    """Whether a frame's headings are that axis, in whichever order."""
    return headings is not None and x.shape == headings.shape and np.allclose(np.sort(x), np.sort(headings))


def _quantities(given: References, count: int) -> dict[str, Floats]:
    if not isinstance(given, Mapping) or not all(isinstance(name, str) and name.strip() for name in given):
        raise DataError('Give each quantity a name, as in quantities={"fat": values}.')
    quantities = {name: as_floats(values, name).ravel() for name, values in given.items()}
    for name, values in quantities.items():
        _check_count(len(values), count, f"values of {name}")
        if (np.abs(values) > 1e100).any():
            raise DataError(f"A value of {name} is infinite. A missing value is NaN.")
    return quantities


def _check_count(given: int, count: int, what: str) -> None:
    if given != count:
        raise DataError(f"There are {count} spectra but {given} {what}.")
