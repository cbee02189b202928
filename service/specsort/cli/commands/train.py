from pathlib import Path
from typing import Annotated

import typer

from specsort.cli.read_options import with_read_options
from specsort_drivers.read_options import ReadOptions


@with_read_options
def command(
    data: Annotated[Path, typer.Argument(help="A labelled table, or a folder with one subfolder per class.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    recipe: Annotated[str, typer.Option(help="A built-in recipe's name, or a TOML file.")] = "auto",
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Decides the folds and random draws.")] = 0,
    *,
    options: ReadOptions,
) -> None:
    """Fit a recipe, validate it with replicates kept together, and write the model file."""
    from specsort.cli.figures import print_figures, progress_bar
    from specsort.cli.output import out, plain
    from specsort_drivers.formats import read_labelled
    from specsort_models.recipes import load_recipe

    chosen = load_recipe(recipe)
    if output.is_dir() or not output.parent.is_dir() or output.resolve() == data.resolve():
        raise typer.BadParameter(
            "must name a file, other than the data, in a folder that exists.", param_hint="-o"
        )
    with progress_bar("Reading") as progress:
        from specsort_models.training import fit

        training = fit(read_labelled(data, options), chosen, seed=seed, progress=progress)
    model, facts = training.model, training.model.manifest
    model.save(output)
    simulated = " simulated" if model.simulated else ""
    out.print(
        plain(
            f"Trained {chosen.name} on {facts.spectra}{simulated} spectra of {facts.samples} samples, "
            f"in {len(model.classes)} classes."
        ),
        soft_wrap=True,
    )
    for note in facts.notes:
        out.print(plain(note), soft_wrap=True)
    out.print("\nCross-validated, with each sample's replicates kept together:", style="bold")
    print_figures(model.classes, facts.validation)
    out.print(plain(f"Model: {output}"), soft_wrap=True)
