"""The reading options, for every command that reads data."""

from dataclasses import fields
from typing import Annotated

import typer

from specsort.cli.option_groups import option_group
from specsort_drivers.read_options import ReadOptions

with_read_options = option_group(
    "options",
    {
        option.name: Annotated[
            option.type, typer.Option(help=option.metadata["description"], rich_help_panel="Reading files")
        ]
        for option in fields(ReadOptions)
    },
    ReadOptions,
)
