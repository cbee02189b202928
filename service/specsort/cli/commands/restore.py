from pathlib import Path
from typing import Annotated

import typer

from specsort.cli.service_options import Config, DataDir, actor

_AFTERWARDS = (
    "Stored keys now wait. See them with `specsort keys list`, revoke those that were revoked after the "
    "backup, then run `specsort keys confirm`.\n"
    "Outputs and the retention rule wait too. Unless this is a trial copy, run `specsort resume`.\n"
    "Samples that were open have ended, and each instrument that is checked needs a check before it measures."
)


def command(
    backup: Annotated[Path, typer.Argument(help="A file that `specsort backup` wrote.")],
    check: Annotated[bool, typer.Option("--check", help="Only check that the backup is whole.")] = False,
    move: Annotated[
        bool, typer.Option("--move", help="Nothing happened after the backup: keep keys, samples and checks.")
    ] = False,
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
            settings = load_settings(config, data_dir=data_dir)
            manifest = restoring.restore(settings, backup, actor(), progress, move=move)
            outcome = f"Restored {manifest}." + ("" if move else f"\n{_AFTERWARDS}")
            if settings.is_on_postgres and (note := settings.move_note(to_postgres=True)).exists():
                outcome += f"\nThis data folder now needs the database URL. After a trial, delete {note}."
    out.print(plain(outcome), soft_wrap=True)
