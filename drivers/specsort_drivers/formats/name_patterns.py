"""Classes and sample ids that are packed into names such as Wine_01_Cab_Rep1."""

import re
from collections.abc import Sequence

from specsort_drivers.formats.headings import is_circumstance
from specsort_models.errors import DataError

_FIELD = re.compile(r"(\{label\}|\{sample\}|\*)")
_REPLICATE = re.compile(r"(?:[ _.-]|(?<=\d))(?:rep|replicate|repeat|run|scan)[ _.-]?(?:\d{1,3}|[a-f])$", re.I)


def match_pattern(pattern: str, names: Sequence[str]) -> dict[str, list[str]]:
    """Each name's "label" and "sample", as far as the pattern has them."""
    pieces = _FIELD.split(pattern)
    fields, literals = pieces[1::2], pieces[::2]
    if set(fields) <= {"*"} or "" in literals[1:-1] or re.search("[{}]", "".join(literals)):
        raise DataError(
            f"The pattern {pattern!r} needs {{label}} or {{sample}}, with * for a part to skip and "
            "fixed text between the parts, as in '{label}_{sample}_*'."
        )
    start, *middle, end = map(re.escape, literals)
    # Atomic groups never backtrack, so no pattern can take long.
    regex = re.compile(f"{start}{''.join(f'(?>(.+?){text})' for text in middle)}(.+){end}", re.I | re.S)
    found: dict[str, list[str]] = {field[1:-1]: [] for field in fields if field != "*"}
    for name in names:
        if not (parts := regex.fullmatch(name)):
            raise DataError(f"The name {name!r} does not fit the pattern {pattern!r}.")
        for key, values in found.items():
            own = [part for field, part in zip(fields, parts.groups(), strict=True) if field[1:-1] == key]
            values.append("_".join(own))
    return found


def without_replicate(name: str) -> str:
    """Wine_01_Rep2 is a replicate of Wine_01."""
    return _REPLICATE.sub("", name).rstrip(" _.-") or name if _REPLICATE.search(name) else name


def word_parts(names: Sequence[str]) -> dict[str, list[str]]:
    """The parts of the names that are words, each under the pattern that picks it."""
    for separator in "_- .":
        if all(separator in name for name in names):
            break
    else:  # Pork12
        words = [re.fullmatch(r"(\D+)\d+", name) for name in names]
        return {"the word before the number": [word[1] for word in words if word]} if all(words) else {}
    split = [name.split(separator, 8) for name in names]
    count = min(map(len, split))
    is_even = all(len(parts) == count for parts in split)
    found = {}
    for at in range(count if is_even else count - 1):
        parts = [parts[at] for parts in split]
        if not any(
            re.fullmatch(r"[\d\W]*|[a-z]{0,2}\d+", part, re.I) or is_circumstance(part) for part in set(parts)
        ):
            pattern = ["*"] * at + ["{label}"] + ["*"] * (at + 1 < count)
            found[f"“pattern: {separator.join(pattern)}”"] = parts
    return found
