"""Showing a model's figures in the terminal."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.table import Table

from specsort.cli.output import out, plain

if TYPE_CHECKING:
    from specsort_models.assessment.foreign import Untrained
    from specsort_models.runtime.manifest import Figures, Quantity, QuantityFigures


def print_figures(classes: Sequence[str], figures: "Figures") -> None:
    if len(classes) == 1:
        out.print(
            f"Accepted: {figures.share_classified:.1%}. Rejected as unknown: {figures.share_unknown:.1%}."
        )
        return
    right = (
        "" if figures.precision is None else f", and that label is right for {figures.precision:.1%} of them"
    )
    out.print(
        f"Accuracy of the nearest class: {figures.accuracy:.1%} (balanced {figures.balanced_accuracy:.1%})"
    )
    out.print(f"Given a label: {figures.share_classified:.1%} of the spectra{right}", soft_wrap=True)
    out.print(f"Rejected as unknown: {figures.share_unknown:.1%}")
    _print_confusion(classes, figures.confusion)


def figure(value: float | None, form: str = ".3g") -> str:
    return "-" if value is None else format(value, f"z{form}")


def print_quantities(quantities: Sequence[tuple["Quantity", "QuantityFigures"]], rmse: str, sep: str) -> None:
    """`rmse` and `sep` are what those two are called: in validation, or on a test set."""
    for quantity, found in quantities:
        unit = f" ({quantity.unit})" if quantity.unit else ""
        lines = (
            f"{quantity.name}{unit}: {rmse} {figure(found.rmse)}, {sep} {figure(found.sep)}, "
            f"bias {figure(found.bias, '.2g')}, slope {figure(found.slope, '.3f')}, "
            f"R² {figure(found.r2, '.3f')}, RPD {figure(found.rpd, '.1f')}\n"
            f"  Given a value: {figure(found.share_with_value, '.1%')}. "
            f"Reference inside its 95% interval: {figure(found.coverage, '.1%')}."
        )
        out.print(plain(lines), soft_wrap=True)


def print_untrained(title: str, untrained: Mapping[str, "Untrained"]) -> None:
    table = Table(title, "Spectra", "Wrongly labelled", "As", box=box.SIMPLE_HEAD)
    for name, fate in untrained.items():
        labels = ", ".join(f"{label} ({count})" for label, count in fate.labelled_as.items())
        table.add_row(*map(plain, [name, fate.spectra, f"{fate.share_labelled:.0%}", labels]))
    if untrained:
        out.print(table)


def _print_confusion(classes: Sequence[str], confusion: list[list[int]]) -> None:
    """Columns go by number, since names soon outgrow a terminal. A matrix that does too is listed."""
    cell = len(str(max(len(classes), *map(max, confusion)))) + 1
    fits = max(map(len, classes)) + 14 + cell * len(classes) <= out.width
    table = Table("True class", box=box.SIMPLE_HEAD, padding=(0, int(len(classes) < 8 and fits)))
    for heading in [*map(str, range(1, len(classes) + 1))] if fits else []:
        table.add_column(heading, justify="right")
    table.add_column("Recall", justify="right")
    if not fits:
        table.add_column("Taken for")
    for true, (name, row) in enumerate(zip(classes, confusion, strict=True)):
        recall = plain(f"{row[true] / sum(row):.0%}" if any(row) else "")
        counts = [plain(n or ".", "bold" if c == true else "red" if n else "dim") for c, n in enumerate(row)]
        errors = ", ".join(f"{classes[c]} ({n})" for c, n in enumerate(row) if n and c != true)
        table.add_row(plain(f"{true + 1} {name}"), *([*counts, recall] if fits else [recall, plain(errors)]))
    out.print(table)
