"""Where a command writes a model and its report."""

from pathlib import Path

import typer


def checked_report(output: Path, report: Path | None, *inputs: Path | None) -> Path:
    """The report's path. Raises before any work is done if the model cannot be written."""
    taken = [each.resolve() for each in inputs if each]
    if output.is_dir() or not output.parent.is_dir() or output.resolve() in taken:
        raise typer.BadParameter(
            "must name a file, other than the inputs, in a folder that exists.", param_hint="-o"
        )
    report = report or output.with_suffix(".html")
    if report.resolve() == output.resolve():
        raise typer.BadParameter("is also the report's name; end it in .specsort.", param_hint="-o")
    return report
