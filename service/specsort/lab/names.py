"""Sample ids within the names of files."""

import re


def mentions(name: str, sample: str, *, at_start: bool = False) -> bool:
    """Whether a name holds a sample id whole, in any letter case: S-1_2 holds S-1, and S-10 does not."""
    before = "^" if at_start else r"(?<![^\W_])"
    return bool(re.search(rf"{before}{re.escape(sample.casefold())}(?![^\W_])", name.casefold()))
