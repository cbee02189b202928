from pathlib import Path
from typing import Annotated, Any

import typer

from specsort.cli.capture_options import with_capture_options


@with_capture_options
def command(
    model: Annotated[Path, typer.Argument(help="A model file.")],
    capture: Annotated[Path, typer.Argument(help="A capture's folder, or an ENVI header or data file.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write into.")] = Path(),
    regions: Annotated[
        bool | None, typer.Option(help="The model was trained on region means: colour pixels, gate objects.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
    *,
    capture_options: dict[str, Any],
) -> None:
    """Classify a SPECIM capture or ENVI cube: a class image, a picture and a table of objects."""
    from specsort.cli.output import err, out, plain, print_json
    from specsort.cli.progress import progress_bar

    with progress_bar("Loading") as progress:
        from specsort.imaging import map_capture

        summary = map_capture(model, capture, output, progress=progress, regions=regions, **capture_options)
    if as_json:
        print_json(summary)
        return
    total = sum(summary.pixels.values())
    objects = ", ".join(f"{name} ({count})" for name, count in sorted(summary.objects.items()))
    lines = [
        f"{summary.capture}: {summary.lines:,} lines" + ", simulated" * summary.simulated,
        "Pixels: "
        + ", ".join(f"{name} ({count / total:.1%})" for name, count in summary.pixels.items() if count),
        f"Objects: {objects or 'none'}",
        *(f"Wrote {file}" for file in summary.files),
    ]
    out.print(plain("\n".join(lines)), soft_wrap=True)
    for warning in summary.warnings:
        err.print(plain(f"Warning: {warning}", "yellow"), soft_wrap=True)
