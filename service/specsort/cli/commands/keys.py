from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from specsort.cli.service_options import Config, DataDir, Why, actor
from specsort.roles import Role

if TYPE_CHECKING:
    from specsort.store.keys import Keys

command = typer.Typer(
    help="Make, list, revoke and confirm API keys. The service may be running.", no_args_is_help=True
)


@command.command()
def create(
    name: str,
    role: Annotated[Role, typer.Option(case_sensitive=False)] = Role.VIEWER,
    reason: Why = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Make a key and print it. It cannot be shown again."""
    with _keys(config, data_dir) as keys:
        print(keys.create(name, role, actor(), reason))


@command.command()
def revoke(name: str, reason: Why = None, config: Config = None, data_dir: DataDir = None) -> None:
    """End a key. Every running service refuses it within a second."""
    with _keys(config, data_dir) as keys:
        keys.revoke(name, actor(), reason)


@command.command()
def confirm(reason: Why = None, config: Config = None, data_dir: DataDir = None) -> None:
    """After a restore, let the stored keys work again. First revoke those that should not."""
    with _keys(config, data_dir) as keys:
        names = keys.confirm(actor(), reason)
    print(f"In force again: {', '.join(names)}." if names else "No key was waiting.")


@command.command("list")
def list_keys(config: Config = None, data_dir: DataDir = None) -> None:
    """Show every key's name, role and dates."""
    from rich.table import Table

    from specsort.cli.output import out, plain

    table = Table("Name", "Role", "Created (UTC)", "Revoked (UTC)", box=None)
    with _keys(config, data_dir) as keys:
        for key in keys.describe():
            ended = key["revoked_at"] or ("to be confirmed" if key["waiting_since"] else "")
            table.add_row(plain(key["name"]), key["role"], key["created_at"][:19], ended[:19])
    out.print(table)


@contextmanager
def _keys(config: Path | None, data_dir: Path | None) -> Iterator["Keys"]:
    from specsort.service import open_database
    from specsort.settings import load_settings
    from specsort.store.keys import Keys

    with closing(open_database(load_settings(config, data_dir=data_dir))) as database:
        yield Keys(database)
