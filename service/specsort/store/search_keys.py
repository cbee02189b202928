"""What a result is indexed under, so that any search of the history reads little more than its page."""

import hashlib
from typing import NamedTuple

import orjson

# Postgres limits the size of an index entry.
_LONGEST_KEY = 64
LONGEST_CLASS = 200


class Facet(NamedTuple):
    """The fields that take few values. Results are indexed by all of them together, and then by time."""

    instrument: str | None
    verdict: str
    nearest: str | None
    model: str | None


def facet_key(instrument: str | None, verdict: str, nearest: str | None, model: str | None) -> str:
    return orjson.dumps([instrument, verdict, nearest and nearest[:LONGEST_CLASS], model]).decode()


def parse_facet(key: str) -> Facet:
    return Facet(*orjson.loads(key))


def text_key(text: str | None) -> str | None:
    """Equal for texts that differ only in letter case or in the spaces around them."""
    key = (text or "").strip().casefold()
    return hashlib.sha256(key.encode()).hexdigest() if len(key) > _LONGEST_KEY else key or None
