"""Printing for people and for scripts."""

import re
import sys

import orjson
from rich.console import Console
from rich.text import Text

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
    err.print(Text("Error: ", style="bold red") + plain(message), soft_wrap=True)
