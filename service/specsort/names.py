"""The names of models, instruments, datasets and boxes, which are safe in a URL and as a folder's name."""

import re

NAME_PATTERN = r"^\w[\w.-]{0,63}$"


def is_name(text: str) -> bool:
    return bool(re.fullmatch(NAME_PATTERN, text))
