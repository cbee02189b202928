from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from specsort.cli.read_options import with_read_options
from specsort_drivers.read_options import ReadOptions

if TYPE_CHECKING:
    from specsort_models.spectra import Spectra


def _writable(path: Path | None) -> Path | None:
    """Spectra are CSV files too, and a slip must not overwrite them."""
    from specsort.cli.result_table import is_results_csv

    if path and (not path.parent.is_dir() or (path.exists() and not is_results_csv(path))):
        raise typer.BadParameter("must name a new file in a folder that exists, or earlier results.")
    return path


@with_read_options
def command(
    model: Annotated[Path, typer.Argument(help="A model file.")],
    files: Annotated[list[Path], typer.Argument(help="Instrument files, tables, or folders of them.")],
    json: Annotated[bool, typer.Option("--json", help="Print a list of results.")] = False,
    csv: Annotated[
        Path | None, typer.Option(callback=_writable, help="Also write the results to this CSV file.")
    ] = None,
    claimed: Annotated[
        str | None, typer.Option(help="Judge each sample against this class; exit with 3 unless all conform.")
    ] = None,
    *,
    options: ReadOptions,
) -> None:
    """Classify the spectra in files. If one fails, the rest are still done, and the exit code is 1."""
    from specsort.cli.output import complain, print_json
    from specsort.cli.result_table import print_claims, print_results, write_csv
    from specsort_drivers.formats import read_all
    from specsort_models.errors import DataError
    from specsort_models.model import analyse, load

    loaded, failed = load(model), False
    if claimed is not None:
        from specsort.lab.claims import claimed_class, weigh_claims

        claimed = claimed_class(loaded, claimed)
    results: list[Any] = []
    samples: list[Hashable] = []
    for file in files:
        try:
            for part in read_all(file, options):
                answers = analyse(part, loaded)
                if "error" in answers[0]:
                    raise DataError(f"{file.name}: {answers[0]['reason']}")
                ids = [None] * len(part) if part.samples is None else part.samples.tolist()
                results += [
                    {"file": facts.get("file", file.name), "sample": sample, **answer, "model": model.stem}
                    for sample, facts, answer in zip(ids, part.metadata, answers, strict=True)
                ]
                samples += [(_scope(file, part), sample) for sample in ids]
        except (DataError, OSError) as error:
            complain(error)
            failed = True
    claims = [] if claimed is None else weigh_claims(results, samples, claimed)
    for result, claim in zip(results, claims, strict=False):
        result |= {"claimed": claim.claimed, "conformance": claim.verdict, "conformance_reason": claim.reason}
    if json:
        print_json(results)
    elif results:
        print_results(results, bool(loaded.classes))
        if claims:
            print_claims(list(dict(zip(samples, results, strict=True)).values()))
    if csv:
        write_csv(csv, results, loaded.classes)
    raise typer.Exit(1 if failed else 3 * any(claim.verdict != "conforms" for claim in claims))


def _scope(given: Path, part: "Spectra") -> Path:
    """Where an id names one sample: in its table, or among the single spectra of a folder."""
    source = part.metadata[0]
    file = given.joinpath(source.get("folder", ""), source["file"]) if given.is_dir() else given
    return file if len(part) > 1 else file.parent
