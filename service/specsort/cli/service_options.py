"""Options of the commands that open the service's settings."""

from pathlib import Path
from typing import Annotated

import typer

Config = Annotated[
    Path | None, typer.Option(help="The settings file. Default: specsort.toml, if it is here.")
]
DataDir = Annotated[Path | None, typer.Option(help="Where the SQLite database and captures are kept.")]
Why = Annotated[str | None, typer.Option(help="Why; kept in the audit trail.")]
Host = Annotated[str | None, typer.Option(help="The address to listen on. Default: 127.0.0.1.")]
Port = Annotated[int | None, typer.Option(help="The port to listen on. Default: 8000; 0 takes a free one.")]


def actor() -> str:
    """Who runs the command, for the audit trail."""
    import getpass

    return f"{getpass.getuser()} (command line)"
