from pathlib import Path
from typing import Annotated

import typer

from specsort.cli.service_options import Config, DataDir


def command(
    target: Annotated[
        Path, typer.Argument(help="A new file, or a folder for one that is named by the time.")
    ],
    files: Annotated[
        bool, typer.Option(help="Also take the data folder's recordings and references.")
    ] = True,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Save the database and the data folder in one file. The service may be running."""
    from specsort.backup.saving import back_up
    from specsort.cli.output import out, plain
    from specsort.cli.progress import progress_bar
    from specsort.settings import load_settings

    settings = load_settings(config, data_dir=data_dir)
    with progress_bar() as progress:
        written, manifest = back_up(settings, target, with_files=files, progress=progress)
    out.print(plain(f"Wrote {written} ({written.stat().st_size / 1e6:,.1f} MB): {manifest}."), soft_wrap=True)
