"""Runs a compiled third-party parser in a process of its own.

On a damaged or crafted file, such a parser may abort or ask for all memory, which no `except` can catch.
"""

import subprocess
import sys
from pathlib import Path

from specsort_models.errors import LimitError, ReadError

_SECONDS = 300
_UNPACKERS = Path(__file__).with_name("unpackers.py")


def unpack_in_subprocess(unpacker: str, data: bytes) -> bytes:
    """The result of a function of `unpackers`. It is run as a script, to spare it this package's imports."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", _UNPACKERS, unpacker], input=data, capture_output=True, timeout=_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise LimitError(f"It takes more than {_SECONDS} seconds to open.") from None
    if done.returncode == 0:
        return done.stdout
    if b"memory" in done.stderr.lower():
        raise LimitError("It claims more cells than fit in the memory allowed for opening it.")
    cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
    raise ReadError(f"It is damaged, cut off or of another kind ({cause or 'its parser crashed'}).")
