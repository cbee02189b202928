"""`specsort inspect`: what a file holds."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from specsort.cli.read_options import with_read_options
from specsort_drivers.read_options import ReadOptions

if TYPE_CHECKING:
    from specsort_models.spectra import Spectra

_LISTED = 12


@with_read_options
def command(
    files: Annotated[list[Path], typer.Argument(help="Instrument files, tables, captures or folders.")],
    json: Annotated[bool, typer.Option("--json", help="Print every spectrum, with its values.")] = False,
    *,
    options: ReadOptions,
) -> None:
    """Show what a file holds: spectra, axis, units, samples and classes."""
    from rich.table import Table

    from specsort.cli.output import out, plain, print_json

    if json:
        print_json(
            [record for file in files for record in _captures(file, options) or _read_records(file, options)]
        )
        return
    for file in files:
        for summary in [record["metadata"] for record in _captures(file, options)] or _summaries(
            file, options
        ):
            table = Table.grid(padding=(0, 2))
            table.add_column(style="dim", no_wrap=True)
            table.add_column(overflow="fold")
            for name, text in summary.items():
                table.add_row(plain(f"  {name}"), plain(text))
            out.print(plain(file, "bold"), soft_wrap=True)
            out.print(table)


def _captures(file: Path, options: ReadOptions) -> list[dict[str, Any]]:
    from specsort_drivers.specim import find_captures, is_capture, open_capture
    from specsort_drivers.specim.summary import summarise

    if not is_capture(file):
        return []
    options.check_for_capture()
    return [summarise(open_capture(each)) for each in (find_captures(file) if file.is_dir() else [file])]


def _read_records(file: Path, options: ReadOptions) -> list[dict[str, Any]]:
    from specsort_drivers.formats import read_all

    return [record for part in read_all(file, options) for record in _records(part)]


def _summaries(file: Path, options: ReadOptions) -> list[dict[str, str]]:
    from specsort_drivers.formats import read, read_all

    return list(map(_summary, [read(file, **vars(options))] if file.is_dir() else read_all(file, options)))


def _records(spectra: "Spectra") -> list[dict[str, Any]]:
    return [
        {
            "x": spectra.x,
            "y": spectra.y[row],
            "x_unit": spectra.x_unit,
            "y_unit": spectra.y_unit,
            "sample": None if spectra.samples is None else str(spectra.samples[row]),
            "label": None if spectra.labels is None else str(spectra.labels[row]),
            "simulated": spectra.simulated,
            "metadata": spectra.metadata[row],
        }
        for row in range(len(spectra))
    ]


def _summary(spectra: "Spectra") -> dict[str, str]:
    import numpy as np

    from specsort_models.spectra import describe_axis

    first, *others = spectra.metadata
    lines = {
        "spectra": f"{len(spectra)} of {len(spectra.x)} points" + ", simulated" * spectra.simulated,
        "axis": describe_axis(spectra.x, spectra.x_unit or "(unit not stated)"),
        "values": f"{np.fmin.reduce(spectra.y, None):.6g} to {np.fmax.reduce(spectra.y, None):.6g} "
        f"{spectra.y_unit or '(unit not stated)'}",
    }
    if missing := np.count_nonzero(~np.isfinite(spectra.y)):
        lines["not finite"] = f"{missing} values"
    if spectra.samples is not None:
        lines["samples"] = _listing(list(dict.fromkeys(spectra.samples.tolist())))
    if spectra.labels is not None:
        counts = Counter(spectra.labels.tolist())
        lines["classes"] = _listing([f"{label or '(none)'} ({count})" for label, count in counts.items()])
    if columns := first.get("columns"):
        lines["headings"] = _listing(list(columns))
    for key, shared in first.items():
        if key not in ("file", "columns") and all(entry.get(key) == shared for entry in others):
            lines[key.replace("_", " ")] = str(shared)
    return lines


def _listing(names: list[str]) -> str:
    return ", ".join(names[:_LISTED]) + f", ... ({len(names)} in all)" * (len(names) > _LISTED)
