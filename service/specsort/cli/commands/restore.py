from pathlib import Path
from typing import Annotated

import typer

from specsort.cli.service_options import Config, DataDir, actor


def command(
    backup: Annotated[Path, typer.Argument(help="A file that `specsort backup` wrote.")],
    check: Annotated[bool, typer.Option("--check", help="Only check that the backup is whole.")] = False,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Put a backup into an empty database: SQLite in the data folder, or SPECSORT_DATABASE_URL."""
    from specsort.backup import restoring
    from specsort.cli.output import out, plain
    from specsort.cli.progress import progress_bar
    from specsort.settings import load_settings

    with progress_bar() as progress:
        if check:
            outcome = f"{backup} is whole: {restoring.check(backup, progress)}."
        else:
            manifest = restoring.restore(load_settings(config, data_dir=data_dir), backup, actor(), progress)
            outcome = (
                f"Restored {manifest}.\n"
                f"A client that has polled past cursor {manifest.cursor} must go back to it."
            )
    out.print(plain(outcome), soft_wrap=True)
