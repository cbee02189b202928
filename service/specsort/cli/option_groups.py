"""Options that several commands share, declared once and handed to each as one argument."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

Command = Callable[..., None]


def option_group(
    name: str, options: Mapping[str, Any], collect: Callable[..., object]
) -> Callable[[Command], Command]:
    """Show a command's parameter `name` as these annotated options, and pass it `collect(**given)`."""
    added = [
        inspect.Parameter(option, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for option, annotation in options.items()
    ]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def expanded(**arguments: Any) -> None:
            given = {option: value for option in options if (value := arguments.pop(option)) is not None}
            command(**arguments, **{name: collect(**given)})

        signature = inspect.signature(command, eval_str=True)
        parameters = [*(own for own in signature.parameters.values() if own.name != name), *added]
        expanded.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return expanded

    return decorate
