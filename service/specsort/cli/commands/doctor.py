from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from specsort.cli.service_options import Config, DataDir, Host

_STYLES = {"ok": "green", "warning": "yellow", "problem": "bold red"}


def command(
    config: Config = None,
    data_dir: DataDir = None,
    host: Host = None,
    traffic: Annotated[
        Path | None, typer.Option(help="Scan once with each NIRscan, and save the bytes exchanged here.")
    ] = None,
    udev_rule: Annotated[
        bool, typer.Option("--udev-rule", help="Print the rule that gives Linux users access to a NIRscan.")
    ] = False,
) -> None:
    """Check the instruments, folders, permissions and database, and say how to mend what is wrong."""
    if udev_rule:
        from importlib import resources

        print(
            resources.files("specsort_drivers").joinpath("nirscan/60-specsort-nirscan.rules").read_text(),
            end="",
        )
        return

    from specsort.cli.output import out, plain
    from specsort.doctor import examine
    from specsort.settings import load_settings

    settings = load_settings(config, data_dir=data_dir, host=host)
    if traffic and not settings.instruments:
        settings = settings.model_copy(update={"instruments": {"nirscan": {"kind": "nirscan"}}})
    problems = 0
    with traffic.open("a", encoding="utf-8") if traffic else nullcontext() as log:
        for subject, (level, text) in examine(settings, log):
            out.print(plain(f"{level:8}", _STYLES[level]) + plain(f"{subject}: {text}"), soft_wrap=True)
            problems += level == "problem"
    if not settings.instruments:
        out.print("No instrument is configured; declare yours in specsort.toml.")
    if traffic:
        out.print(plain(f"The traffic is in {traffic}."), soft_wrap=True)
    raise typer.Exit(1 if problems else 0)
