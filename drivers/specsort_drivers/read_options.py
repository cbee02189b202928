"""What a reader may need to be told. Free of NumPy, so that `--help` can list it at once."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from specsort_models.errors import DataError


def _option(description: str) -> Any:
    return field(default=None, metadata={"description": description})


@dataclass(frozen=True)
class ReadOptions:
    """Each field is a keyword of `read`, a command-line option and a query parameter.

    A message names one in words that suit every door, as “x unit” or “layout: rows”.
    """

    x_unit: str | None = _option("Unit of the axis where the file states none: cm-1, nm or um.")
    y_unit: str | None = _option("Unit of the values where the file states none, such as absorbance or %T.")
    label_from: str | None = _option("The column or title row that holds the classes.")
    sample_from: str | None = _option("The column or title row that holds the sample ids.")
    pattern: str | None = _option("Take classes and sample ids from names, as in '{label}_{sample}_*'.")
    layout: Literal["rows", "columns"] | None = _option("Whether a table's spectra are rows or columns.")
    axis: str | None = _option("The first and last x of a table or matrix without an axis, as in 850:1050.")
    decimal: Literal["point", "comma"] | None = _option("The decimal mark of a text table.")
    encoding: str | None = _option("The encoding of a text file, such as gb18030 or cp1250.")
    points: int | None = _option("How many points each spectrum must have.")
    sheet: str | None = _option("The one sheet to read from a workbook.")
    variable: str | None = _option(
        "The one variable to read from a MATLAB file, or block of columns from a table."
    )

    def __post_init__(self) -> None:
        for name, choices in {"layout": ("rows", "columns"), "decimal": ("point", "comma")}.items():
            if getattr(self, name) not in (None, *choices):
                raise DataError(f"The {name} is {' or '.join(choices)}, not {getattr(self, name)!r}.")
        if self.axis is not None and len(set(self.axis_ends)) != 2:
            raise DataError(f"The axis is its first and last x, as in 850:1050, not {self.axis!r}.")

    @property
    def axis_ends(self) -> tuple[float, ...]:
        ends = re.fullmatch(r" *(\d{1,9}(?:[.,]\d+)?) *[:-] *(\d{1,9}(?:[.,]\d+)?) *", str(self.axis))
        return tuple(float(end.replace(",", ".")) for end in ends.groups()) if ends else ()

    def check_for_capture(self) -> None:
        """A cube's axis comes from its header alone, and is given in nm."""
        if self.axis or (self.x_unit or "nm").casefold() != "nm":
            raise DataError(
                f"{'“axis”' if self.axis else '“x unit”'} does not apply to an image cube. State its axis in "
                "the header, with a line such as 'wavelength units = Wavenumber'."
            )
