"""The options that name quantities and their reference values."""

from pathlib import Path
from typing import Annotated

import typer

_PANEL = "Quantities"
QuantityOption = Annotated[
    list[str] | None,
    typer.Option(
        help="A column of reference values, perhaps with a unit, as in 'fat (%)'. May be repeated.",
        rich_help_panel=_PANEL,
    ),
]
ValuesOption = Annotated[
    Path | None,
    typer.Option(help="A table of reference values, joined by sample id.", rich_help_panel=_PANEL),
]
