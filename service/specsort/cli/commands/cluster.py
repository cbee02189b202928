from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from specsort.cli.read_options import with_read_options
from specsort_drivers.read_options import ReadOptions

if TYPE_CHECKING:
    from specsort_models.clustering.batch import BatchClusters


@with_read_options
def command(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="[MODEL] FILE...", help="A model, unless --clusters is given; then the spectra."
        ),
    ],
    clusters: Annotated[int | None, typer.Option(help="Find this many clusters, without a model.")] = None,
    recipe: Annotated[
        str | None, typer.Option(help="Without a model: the recipe to fit on the batch. By default, fkhkcn.")
    ] = None,
    method: Annotated[str | None, typer.Option(help="Another clustering method, such as FCM.")] = None,
    m: Annotated[float | None, typer.Option("--m", help="Another fuzzifier.")] = None,
    json: Annotated[
        bool, typer.Option("--json", help="Print the clusters and each spectrum's result.")
    ] = False,
    *,
    options: ReadOptions,
) -> None:
    """Cluster a batch of spectra together, as the papers do. Each answer depends on the rest of the batch."""
    if clusters is None and (len(paths) < 2 or recipe):
        raise typer.BadParameter("give MODEL FILE..., or FILE... with --clusters N (and perhaps --recipe).")

    from specsort.cli.output import print_json
    from specsort_drivers.formats import read_all
    from specsort_drivers.formats.joining import join
    from specsort_models.clustering.batch import cluster, cluster_with_model
    from specsort_models.model import load

    model = load(paths.pop(0)) if clusters is None else None
    spectra = join([part for path in paths for part in read_all(path, options)])
    if model:
        batch = cluster_with_model(model, spectra, method=method, m=m)
    else:
        batch = cluster(spectra, clusters or 0, recipe, method=method, m=m)
    if json:
        print_json(batch)
    else:
        _print(batch)


def _print(batch: "BatchClusters") -> None:
    from rich import box
    from rich.table import Column, Table

    from specsort.cli.output import out, plain
    from specsort.cli.reporting import print_warnings

    def name(entry: dict[str, Any]) -> str:
        return f"{entry['cluster'] or ''} {entry['name'] or ''}".strip()

    notes = ["Note"] if any(result["reason"] for result in batch.results) else []
    table = Table(Column("Sample", overflow="fold"), "Cluster", "Membership", *notes, box=box.SIMPLE_HEAD)
    for result in batch.results:
        membership = f"{result['membership'][result['cluster'] - 1]:.3f}" if result["cluster"] else ""
        cells = [result["sample"] or "", name(result), membership, *(result["reason"] or "" for _ in notes)]
        table.add_row(*map(plain, cells))
    out.print(table)
    ending = "converged in" if batch.converged else "stopped after"
    start = f", from FCM's centres ({batch.fcm_iterations} iterations)" if batch.fcm_iterations else ""
    out.print(
        f"{batch.method} {ending} {batch.iterations} iterations{start}.{' Simulated.' * batch.simulated}"
    )
    for found in batch.clusters:
        out.print(plain(f"Cluster {name(found)}: {found['spectra']} spectra"))
    if batch.agreement is not None:
        out.print(f"{batch.agreement:.1%} of the spectra are in the cluster of their label.")
    print_warnings(batch.warnings)
