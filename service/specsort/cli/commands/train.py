from pathlib import Path
from typing import Annotated, Any

import typer

from specsort.cli.capture_options import read_training_data, with_labelled_capture_options
from specsort.cli.capture_sources import capture_sources
from specsort.cli.model_output import checked_report
from specsort.cli.quantity_options import QuantityOption, ValuesOption
from specsort.cli.read_options import with_read_options
from specsort.cli.reporting import ReportOption, print_warnings
from specsort_drivers.read_options import ReadOptions


@with_read_options
@with_labelled_capture_options
def command(
    data: Annotated[Path, typer.Argument(help="A labelled table or cube, or a subfolder per class.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    recipe: Annotated[
        str | None,
        typer.Option(help="A built-in recipe's name, or a TOML file.", show_default="chosen for the data"),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Decides the folds and random draws.")] = 0,
    exclude: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SAMPLE=REASON", help="Leave out a sample id or a file, and say why. May be repeated."
        ),
    ] = None,
    by: Annotated[
        str | None, typer.Option(help="Who trains it, for the record.", show_default="your login")
    ] = None,
    report: ReportOption = None,
    quantity: QuantityOption = None,
    values: ValuesOption = None,
    *,
    options: ReadOptions,
    capture_options: dict[str, Any],
) -> None:
    """Fit a recipe, validate it with replicates kept together, and write the model and its report."""
    from specsort.cli.figures import print_figures, print_quantities, print_untrained
    from specsort.cli.output import out, plain
    from specsort.cli.progress import progress_bar
    from specsort_models.recipes import load_recipe

    reasons = dict(map(_parse_exclusion, exclude or []))
    chosen = None if recipe is None else load_recipe(recipe)
    report = checked_report(output, report, data)
    with progress_bar("Reading") as progress:
        from specsort_drivers.formats import wanted_from
        from specsort_models.diagnostics import diagnose
        from specsort_models.model.provenance import Origin
        from specsort_models.report import training_report
        from specsort_models.training import fit

        spectra = read_training_data(
            data, options, capture_options, seed, wanted_from(quantity or [], values)
        )
        origin = Origin(by, capture_sources(data, capture_options))
        training = fit(spectra, chosen, exclude=reasons, origin=origin, seed=seed, progress=progress)
        model, facts = training.model, training.model.manifest
        model.save(output)
        diagnosis = diagnose(training, seed, progress)
    classes = f", in {len(model.classes)} class{'es' * (len(model.classes) > 1)}"
    simulated = " simulated" if model.simulated else ""
    out.print(
        plain(
            f"Trained {facts.recipe['name']} on {facts.spectra}{simulated} spectra "
            f"of {facts.samples} samples{classes if model.classes else ''}."
        ),
        soft_wrap=True,
    )
    left_out = [f"Excluded {name}: {reason}" for name, reason in reasons.items()]
    for note in [*left_out, *facts.notes]:
        out.print(plain(note), soft_wrap=True)
    out.print("\nCross-validated, with each sample's replicates kept together:", style="bold")
    if facts.validation:
        print_figures(model.classes, facts.validation)
    print_quantities([(each, each.validation) for each in facts.quantities], "RMSECV", "SECV")
    print_untrained("If left out of training", diagnosis.left_out)
    print_warnings(diagnosis.warnings)
    out.print(plain(f"Model: {output}"), soft_wrap=True)
    report.write_text(training_report(training, diagnosis), encoding="utf-8")
    out.print(plain(f"Report: {report}"), soft_wrap=True)


def _parse_exclusion(text: str) -> tuple[str, str]:
    name, _, reason = (part.strip() for part in text.partition("="))
    if not name or not reason:
        raise typer.BadParameter(
            f"{text!r} needs a sample and a reason, as in 'oil-36=wrong label'.", param_hint="--exclude"
        )
    return name, reason
