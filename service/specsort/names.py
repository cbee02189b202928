"""The names of models, instruments, data sets and boxes, which are safe in a URL and as a folder's name."""

import unicodedata

from specsort_models.errors import DataError

_LONGEST = 64
# Not @, which a hub puts between the names of a model and its box.
_SIGNS = " .-()+&"
# Persian and Indic words hold the two joiners.
_JOINERS = "\u200c\u200d"


def composed(text: str) -> str:
    """macOS spells the Ä of a folder's name as A and two dots; a keyboard gives one character."""
    return unicodedata.normalize("NFC", text)


def is_name(text: str) -> bool:
    return (
        0 < len(text) <= _LONGEST
        and _is_of_word(text[0])
        and all(sign in _SIGNS or _is_of_word(sign) for sign in text)
        and text == " ".join(text.split())
    )


def check_name(text: str) -> str:
    """The name as it is stored."""
    if not is_name(name := composed(text)):
        raise DataError(
            f"{text!r} cannot be a name. Begin with a letter or digit, and use up to {_LONGEST} letters, "
            "digits and the signs _ . - ( ) + &, with single spaces between words."
        )
    return name


def _is_of_word(sign: str) -> bool:
    return unicodedata.category(sign).startswith(("L", "M", "N", "Pc")) or sign in _JOINERS
