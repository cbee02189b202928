"""A file as its differences from an earlier one, so that a table that grows costs only what it gained."""

import hashlib
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

import msgspec
import numpy as np

# New bytes, or the start and length of some in the earlier file.
_Step = bytes | tuple[int, int]
# A reference to fewer bytes would save nothing.
_SHORTEST_COPY = 16


class Original(NamedTuple):
    digest: str
    content: bytes


class Packed(NamedTuple):
    """The columns of an arrival. With a `base`, `original` holds the steps from the one with that digest."""

    original: bytes
    base: str | None
    digest: str


def digest_of(original: bytes, base: str | None) -> str:
    """It covers the base, so it names the same content in any database, and no chain runs in a circle."""
    digest = hashlib.sha256(f"{base}\n".encode())
    digest.update(original)
    return digest.hexdigest()


def pack(content: bytes, earlier: Original | None) -> Packed:
    if earlier:
        steps = msgspec.msgpack.encode(_steps(content, earlier.content))
        if 4 * len(steps) < 3 * len(content):
            return Packed(steps, earlier.digest, digest_of(steps, earlier.digest))
    return Packed(content, None, digest_of(content, None))


def unpack(first: bytes, later: Iterable[bytes], most_bytes: int) -> bytes:
    """Apply each one's steps in turn. Raises ValueError for steps that `pack` did not make."""
    content = bytearray(first)
    for packed in later:
        steps = msgspec.msgpack.decode(packed, type=list[_Step])
        if sum(len(step) if isinstance(step, bytes) else abs(step[1]) for step in steps) > most_bytes:
            raise ValueError("it is too long")
        # A shared start stays where it is, so an appended row costs its own length.
        kept = steps[0][1] if steps and steps[0][:1] == (0,) else 0
        content[kept:] = b"".join(
            step if isinstance(step, bytes) else content[max(step[0], 0) : max(sum(step), 0)]
            for step in steps[bool(kept) :]
        )
    return bytes(content)


def _steps(content: bytes, earlier: bytes) -> list[_Step]:
    if content.startswith(earlier):
        return [(0, len(earlier)), content[len(earlier) :]]
    steps: list[_Step] = []
    for step in _line_steps(content, earlier):
        last = steps[-1] if steps else b""
        if isinstance(step, tuple) and isinstance(last, tuple) and sum(last) == step[0]:
            steps[-1] = last[0], last[1] + step[1]
        elif step:
            steps.append(step)
    return steps


def _line_steps(content: bytes, earlier: bytes) -> Iterator[_Step]:
    """A line is found anywhere or, in a table that gains columns, starts like the one in its place."""
    lines = earlier.splitlines(keepends=True)
    starts = list(accumulate(map(len, lines), initial=0))
    places = dict(zip(lines, starts, strict=False))
    for number, line in enumerate(content.splitlines(keepends=True)):
        if line in places:
            yield places[line], len(line)
        elif number < len(lines) and line[:_SHORTEST_COPY] == lines[number][:_SHORTEST_COPY]:
            shared = _shared_start(line, lines[number])
            yield from ((starts[number], shared), line[shared:])
        else:
            yield line


def _shared_start(one: bytes, other: bytes) -> int:
    length = min(len(one), len(other))
    differs = np.frombuffer(one, np.uint8, length) != np.frombuffer(other, np.uint8, length)
    return int(differs.argmax()) if differs.any() else length
