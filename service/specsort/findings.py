"""What `specsort doctor` reports."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """`text` says what was found and, unless all is well, how to mend it."""

    level: Literal["ok", "warning", "problem"]
    text: str
