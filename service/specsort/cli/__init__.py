"""The `specsort` command. Each module in `commands` is one subcommand, named after its file."""

import atexit
import gc
import importlib
import pkgutil
import sys

import typer

from specsort.cli import commands
from specsort_models.errors import SpecsortError


def build(wanted: str | None = None) -> typer.Typer:
    """The command line; with only the wanted subcommand where it is one, so that the others cost nothing."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(invoke_without_command=True)(_root)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [wanted] if wanted in names else names:
        command = importlib.import_module(f"{commands.__name__}.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _root(version: bool = typer.Option(False, "--version", help="Show the version and exit.")) -> None:
    """Store and classify spectra from FTIR, NIR and hyperspectral instruments."""
    if version:
        from importlib import metadata

        print(f"specsort {metadata.version('specsort')}")
        raise typer.Exit


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        arguments = sys.argv[1:]
        # Numba's import makes many objects that stay, and collecting among them slows a short run.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    try:
        build(next(iter(arguments), None))(arguments, prog_name="specsort")
    except (SpecsortError, OSError) as error:
        from specsort.cli.output import complain

        complain(error)
        sys.exit(1)
