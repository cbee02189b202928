from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from specsort.cli.capture_options import read_training_data, with_labelled_capture_options
from specsort.cli.quantity_options import QuantityOption, ValuesOption
from specsort.cli.read_options import with_read_options
from specsort.cli.reporting import ReportOption, print_warnings
from specsort_drivers.read_options import ReadOptions


@with_read_options
@with_labelled_capture_options
def command(
    model: Annotated[Path, typer.Argument(help="A model file.")],
    data: Annotated[Path, typer.Argument(help="A labelled table, or a folder with one subfolder per class.")],
    report: ReportOption = None,
    json: Annotated[bool, typer.Option("--json", help="Print the figures and warnings as JSON.")] = False,
    quantity: QuantityOption = None,
    values: ValuesOption = None,
    *,
    options: ReadOptions,
    capture_options: dict[str, Any],
) -> None:
    """Test a model on known spectra that it was not trained on, and write MODEL.DATA.html beside it."""
    from specsort.cli.figures import print_figures, print_quantities, print_untrained
    from specsort.cli.output import out, plain, print_json
    from specsort_drivers.formats import wanted_from
    from specsort_models.evaluation import evaluate
    from specsort_models.model import load
    from specsort_models.report import evaluation_report

    loaded = load(model)
    wanted = replace(
        wanted_from(quantity or loaded.quantities, values),
        optional=bool(loaded.classes or len(loaded.quantities) > 1) and not quantity,
    )
    spectra = read_training_data(data, options, capture_options, wanted=wanted)
    found = evaluate(loaded, spectra)
    figures, simulated = found.figures, found.simulated
    report = report or model.with_name(f"{model.stem}.{data.resolve().stem}.html")
    if json:
        untrained = {name: asdict(fate) for name, fate in found.untrained.items()}
        facts = {"classes": loaded.classes, "simulated": simulated, "untrained": untrained}
        facts |= {
            "overlap": found.overlap,
            "notes": found.notes,
            "warnings": found.warnings,
            "report": str(report),
        }
        if found.quantities:
            facts["quantities"] = {each.quantity.name: each.figures.model_dump() for each in found.quantities}
        print_json((figures.model_dump() if figures else {}) | facts)
    else:
        out.print(f"Tested on {len(spectra)} spectra{' (simulated)' * simulated}:", style="bold")
        for note in found.notes:
            out.print(plain(note), soft_wrap=True)
        if figures:
            print_figures(loaded.classes, figures)
        print_quantities([(each.quantity, each.figures) for each in found.quantities], "RMSEP", "SEP")
        print_untrained("Unknown to the model", found.untrained)
        print_warnings(found.warnings)
    report.write_text(evaluation_report(found), encoding="utf-8")
    if not json:
        out.print(plain(f"Report: {report}"), soft_wrap=True)
