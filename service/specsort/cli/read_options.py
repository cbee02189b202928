"""The reading options, for every command that reads data."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Annotated, Any

import typer

from specsort_drivers.read_options import ReadOptions

_PARAMETERS = [
    inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[
            option.type, typer.Option(help=option.metadata["description"], rich_help_panel="Reading files")
        ],
    )
    for option in fields(ReadOptions)
]


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show a command's `options: ReadOptions` parameter as one command-line option for each field."""

    @functools.wraps(command)
    def expanded(**arguments: Any) -> None:
        options = ReadOptions(**{option.name: arguments.pop(option.name) for option in _PARAMETERS})
        command(**arguments, options=options)

    signature = inspect.signature(command, eval_str=True)
    parameters = [*(own for own in signature.parameters.values() if own.name != "options"), *_PARAMETERS]
    expanded.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return expanded
