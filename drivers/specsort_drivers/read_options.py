"""What a reader may need to be told. Free of NumPy, so that `--help` can list it at once."""

from dataclasses import dataclass, field
from typing import Any, Literal

from specsort_models.errors import DataError


def _option(description: str) -> Any:
    return field(default=None, metadata={"description": description})


@dataclass(frozen=True)
class ReadOptions:
    """Each field is a keyword of `read`, a command-line option and a query parameter."""

    x_unit: str | None = _option("Unit of the axis where the file states none: cm-1, nm or um.")
    y_unit: str | None = _option("Unit of the values where the file states none, such as absorbance or %T.")
    label_from: str | None = _option("The column or title row that holds the classes.")
    sample_from: str | None = _option("The column or title row that holds the sample ids.")
    pattern: str | None = _option("Take classes and sample ids from names, as in '{label}_{sample}_*'.")
    layout: Literal["rows", "columns"] | None = _option("Whether a table's spectra are rows or columns.")
    decimal: Literal["point", "comma"] | None = _option("The decimal mark of a text table.")
    encoding: str | None = _option("The encoding of a text file, such as gb18030 or cp1250.")
    points: int | None = _option("How many points each spectrum must have.")
    sheet: str | None = _option("The one sheet to read from a workbook.")
    variable: str | None = _option("The one variable to read from a MATLAB file.")

    def __post_init__(self) -> None:
        for name, choices in {"layout": ("rows", "columns"), "decimal": ("point", "comma")}.items():
            if getattr(self, name) not in (None, *choices):
                raise DataError(f"The {name} is {' or '.join(choices)}, not {getattr(self, name)!r}.")
