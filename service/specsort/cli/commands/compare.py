import re
import tomllib
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from specsort.cli.capture_options import read_training_data, with_labelled_capture_options
from specsort.cli.quantity_options import QuantityOption, ValuesOption
from specsort.cli.read_options import with_read_options
from specsort_drivers.read_options import ReadOptions

if TYPE_CHECKING:
    from specsort_models.comparison import Entry

_SWEEP_HELP = "Values to try: m=1.5,2,2.5 or PCA.n_components=2..10 or method=FCM,GK. May be repeated."


@with_read_options
@with_labelled_capture_options
def command(
    data: Annotated[Path, typer.Argument(help="A labelled table, or a folder with one subfolder per class.")],
    recipe: Annotated[
        list[str] | None,
        typer.Option(help="A built-in name or a TOML file; may be repeated. By default, all built-in ones."),
    ] = None,
    sweep: Annotated[list[str] | None, typer.Option(help=_SWEEP_HELP)] = None,
    repeats: Annotated[
        int, typer.Option(min=1, max=100, help="Average over this many different splits.")
    ] = 1,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="Decides the folds and random draws.")] = 0,
    json: Annotated[bool, typer.Option("--json", help="Print a list of entries.")] = False,
    quantity: QuantityOption = None,
    values: ValuesOption = None,
    *,
    options: ReadOptions,
    capture_options: dict[str, Any],
) -> None:
    """Rank recipes by cross-validation on the same folds, with replicates kept together."""
    from specsort.cli.output import print_json
    from specsort.cli.progress import progress_bar

    sweeps = dict(map(_parse_sweep, sweep or []))
    with progress_bar("Reading") as progress:
        from specsort_drivers.formats import wanted_from
        from specsort_models.comparison import compare

        spectra = read_training_data(
            data, options, capture_options, seed, wanted_from(quantity or [], values)
        )
        entries = compare(spectra, recipe or [], sweeps, repeats=repeats, seed=seed, progress=progress)
    if json:
        print_json([asdict(entry) | {"simulated": spectra.simulated} for entry in entries])
    else:
        _print(entries, spectra.simulated)


def _parse_sweep(text: str) -> tuple[str, list[Any]]:
    name, _, listed = (part.strip() for part in text.partition("="))
    values = [value for item in listed.split(",") if item.strip() for value in _values(item.strip())]
    if not name or not values:
        raise typer.BadParameter(f"{text!r} must look like m=1.5,2,2.5.", param_hint="--sweep")
    return name, values


def _values(item: str) -> list[Any]:
    if span := re.fullmatch(r"(\d{1,6})\.\.(\d{1,6})", item):
        return list(range(int(span[1]), int(span[2]) + 1))
    try:
        value = tomllib.loads(f"value = {item}")["value"]
    except tomllib.TOMLDecodeError:
        return [item]
    return [value if isinstance(value, int | float | str) else item]


def _print(entries: list["Entry"], simulated: bool) -> None:
    from rich import box
    from rich.table import Column, Table

    from specsort.cli.output import out, plain

    measured = [entry for entry in entries if not entry.error]
    swept = list(dict.fromkeys(name for entry in measured for name in entry.values))
    rows = [_cells(entry, swept) for entry in measured]
    shown = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    title = "Simulated spectra" if simulated else None
    if swept and len({entry.recipe for entry in measured}) == 1:
        shown.remove("Recipe")
        title = f"{measured[0].recipe}{', on simulated spectra' * simulated}"
    table = Table(
        *(Column(plain(h), justify="left" if h == "Recipe" else "right", overflow="fold") for h in shown),
        box=box.SIMPLE_HEAD,
        title=title and plain(title, "bold"),
        padding=0,
    )
    for row in rows:
        table.add_row(*(plain(row[heading]) for heading in shown))
    out.print(table)
    out.print("* Not clearly behind the first.")
    if any(entry.converged is False for entry in entries):
        out.print("+ Stopped before converging.")
    out.print("These folds picked the first, so expect a little less of it on new samples.")
    shared = [note for note in measured[0].notes if all(note in entry.notes for entry in measured)]
    for note in shared:
        out.print(plain(note), soft_wrap=True)
    for entry in entries:
        name = " ".join([entry.recipe, *(f"{key}={value}" for key, value in entry.values.items())])
        own = [note for note in entry.notes if note not in shared]
        for note in [f"failed. {entry.error}"] if entry.error else own:
            out.print(plain(f"{name}: {note}"), soft_wrap=True)


def _cells(entry: "Entry", swept: list[str]) -> dict[str, str]:
    from specsort.cli.figures import figure

    shares = {
        "Balanced\naccuracy": entry.balanced_accuracy,
        "Accuracy": entry.accuracy,
        "Given a\nlabel": entry.share_classified,
        " Label\nright": entry.precision,
    }
    return {
        "": "" if entry.behind_best else "*",
        "Recipe": entry.recipe,
        **{name.replace(".", "\n"): str(entry.values.get(name, "")) for name in swept},
        **{heading: "" if share is None else f"{share:.1%}" for heading, share in shares.items()},
        **{
            f"{name}\n{heading}": figure(figures[key], form)
            for name, figures in entry.quantities.items()
            for heading, key, form in [("RMSECV", "rmse", ".3g"), ("R²", "r2", ".3f")]
        },
        "Iterations": ""
        if entry.iterations is None
        else f"{entry.iterations}{' ' if entry.converged else '+'}",
        "Fit (s)": f"{entry.seconds:.2f}",
    }
