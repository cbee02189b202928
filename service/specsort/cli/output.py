"""Printing for people and for scripts."""

import re
import shlex
import sys
from dataclasses import fields

import orjson
from rich.console import Console
from rich.text import Text

from specsort_drivers.read_options import ReadOptions

out = Console(highlight=False)
err = Console(highlight=False, stderr=True)

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def plain(text: object, style: str = "") -> Text:
    """Users' text, safe to print: neither rich's markup nor a terminal's escape codes act."""
    return Text(_CONTROL_CHARACTERS.sub("\ufffd", str(text)), style=style)


def print_json(value: object) -> None:
    """One JSON document on standard output. Arrays become lists, and non-finite numbers null."""
    sys.stdout.buffer.write(
        orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE)
    )
    sys.stdout.flush()


def complain(error: Exception) -> None:
    message = (
        f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.filename else error
    )
    err.print(Text("Error: ", style="bold red") + plain(_with_flags(str(message))), soft_wrap=True)


def _with_flags(message: str) -> str:
    """A message's “label from: Origin” is --label-from Origin here."""

    def flag(found: re.Match[str]) -> str:
        name = f"--{found[1].replace(' ', '-')}"
        return f"{name} {shlex.quote(found[2])}" if found[2] else name

    options = "|".join(["quantity", *(option.name.replace("_", " ") for option in fields(ReadOptions))])
    return re.sub(f"“({options})(?:: ([^”]+))?”", flag, message)
