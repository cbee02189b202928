from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from specsort.cli.capture_options import read_training_data, with_labelled_capture_options
from specsort.cli.model_output import checked_report
from specsort.cli.quantity_options import ValuesOption
from specsort.cli.read_options import with_read_options
from specsort.cli.reporting import ReportOption
from specsort_drivers.read_options import ReadOptions

if TYPE_CHECKING:
    from specsort_models.runtime.manifest import Transfer


@with_read_options
@with_labelled_capture_options
def command(
    model: Annotated[Path, typer.Argument(help="The model file to move.")],
    standards: Annotated[Path, typer.Argument(help="A few samples, measured on the new instrument.")],
    original: Annotated[
        Path | None,
        typer.Option(
            help="The same samples on the model's own instrument, paired by id. "
            "Without it, the standards need their classes and reference values."
        ),
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The model file to write.")] = None,
    suggest: Annotated[
        int | None,
        typer.Option(
            metavar="COUNT", help="Only name the best standards; STANDARDS is then the training data."
        ),
    ] = None,
    report: ReportOption = None,
    values: ValuesOption = None,
    *,
    options: ReadOptions,
    capture_options: dict[str, Any],
) -> None:
    """Move a model to another instrument or season, and write the new model and its report."""
    from specsort.cli.output import out, plain
    from specsort_drivers.formats import wanted_from
    from specsort_models.model import load
    from specsort_models.report import transfer_report

    if (output is None) == (suggest is None):
        raise typer.BadParameter("Give either -o, to move the model, or --suggest.")
    loaded = load(model)
    if output is None:
        spectra = read_training_data(standards, options, capture_options, need_labels=False)
        out.print(plain("\n".join(loaded.suggest_standards(spectra, suggest or 0))), soft_wrap=True)
        return
    report = checked_report(output, report, model, standards, original)
    wanted = None if original else replace(wanted_from(loaded.quantities, values), optional=True)
    need_labels = original is None and len(loaded.classes) > 1
    new = read_training_data(standards, options, capture_options, wanted=wanted, need_labels=need_labels)
    first = read_training_data(original, options, capture_options, need_labels=False) if original else None
    moved = loaded.transfer(new, first)
    moved.save(output)
    assert moved.manifest.transfer
    for line in *_summary(moved.manifest.transfer), f"Model: {output}":
        out.print(plain(line), soft_wrap=True)
    report.write_text(transfer_report(loaded, moved, new, first), encoding="utf-8")
    out.print(plain(f"Report: {report}"), soft_wrap=True)


def _summary(transfer: "Transfer") -> list[str]:
    from specsort_models.transfer.effects import describe

    methods = "; ".join(f"{name} {weight:.0%}" for name, weight in transfer.methods.items())
    return [
        f"Moved with {len(transfer.standards)} standards: {methods}.",
        *[f"Left out as unusable or doubtful: {', '.join(transfer.left_out)}."] * bool(transfer.left_out),
        f"Before: {describe(transfer.before)}.",
        f"After, on standards that were left out in turn: {describe(transfer.after)}.",
    ]
