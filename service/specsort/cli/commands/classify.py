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
    from specsort_models.errors import DataError
    from specsort_models.model import analyse, load

    loaded, failed = load(model), False
    results: list[dict[str, Any]] = []
    for file in files:
        try:
            for part in read_all(file, options):
                answers = analyse(part, loaded)
                if "error" in answers[0]:
                    raise DataError(f"{file.name}: {answers[0]['reason']}")
                samples = [None] * len(part) if part.samples is None else part.samples.tolist()
                results += [
                    {"file": facts.get("file", file.name), "sample": sample, **answer, "model": model.stem}
                    for sample, facts, answer in zip(samples, part.metadata, answers, strict=True)
                ]
        except (DataError, OSError) as error:
            complain(error)
            failed = True
    if json:
        print_json(results)
    elif results:
        print_results(results)
    raise typer.Exit(failed)
