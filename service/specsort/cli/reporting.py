"""Warnings and the HTML report, for the commands that judge a model."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from specsort.cli.output import out, plain


def _writable(path: Path | None) -> Path | None:
    """Checked before the work, and the suffix keeps a slip from overwriting the data or the model."""
    if path and (path.is_dir() or not path.parent.is_dir() or path.suffix.lower() not in (".html", ".htm")):
        raise typer.BadParameter("must name an .html file in a folder that exists.")
    return path


ReportOption = Annotated[
    Path | None, typer.Option("--report", callback=_writable, help="Where to write the HTML report.")
]


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        out.print(plain("Warning: ", "bold yellow") + plain(warning), soft_wrap=True)
