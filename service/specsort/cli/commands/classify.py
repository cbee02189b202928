from pathlib import Path
from typing import Annotated, Any

import typer

from specsort.cli.read_options import with_read_options
from specsort_drivers.read_options import ReadOptions


@with_read_options
def command(
    model: Annotated[Path, typer.Argument(help="A model file.")],
    files: Annotated[list[Path], typer.Argument(help="Instrument files, tables, or folders of them.")],
    json: Annotated[bool, typer.Option("--json", help="Print a list of results.")] = False,
    *,
    options: ReadOptions,
) -> None:
    """Classify the spectra in files. If one fails, the rest are still done, and the exit code is 1."""
    from specsort.cli.output import complain, print_json
    from specsort.cli.result_table import print_results
    from specsort_drivers.formats import read_all
    from specsort_models.errors import AxisError, DataError
    from specsort_models.runtime import load

    loaded, failed = load(model), False
    results: list[dict[str, Any]] = []
    for file in files:
        try:
            for part in read_all(file, options):
                records = loaded.classify(part).records()
                samples = [None] * len(part) if part.samples is None else part.samples.tolist()
                shared = {"model": model.stem, "simulated": part.simulated or loaded.simulated}
                results += [
                    {"file": facts.get("file", file.name), "sample": sample, **record, **shared}
                    for sample, facts, record in zip(samples, part.metadata, records, strict=True)
                ]
        except (DataError, OSError) as error:
            complain(AxisError(f"{file.name}: {error}") if isinstance(error, AxisError) else error)
            failed = True
    if json:
        print_json(results)
    elif results:
        print_results(results)
    raise typer.Exit(failed)
