"""How fast a disk fills, from a daily note of its free space. Whatever else fills it counts too."""

import statistics
from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import msgspec

from specsort_models.atomic_write import atomic_write

DAY = 86_400
_DAYS_KEPT = 30
# Hidden, so that no backup brings one machine's notes to another.
_FILE = ".free-space.json"

# The time in seconds, and the bytes that were free.
Note = tuple[float, int]


def read(data_dir: Path, now: float) -> dict[str, list[Note]]:
    """Each folder's recent notes, oldest first."""
    try:
        kept = msgspec.json.decode((data_dir / _FILE).read_bytes(), type=dict[str, list[Note]])
    except (OSError, msgspec.DecodeError):
        return {}
    return {
        name: [note for note in notes if 0 <= now - note[0] <= _DAYS_KEPT * DAY]
        for name, notes in kept.items()
    }


def note(data_dir: Path, free: Mapping[str, int], now: float) -> None:
    """Add to the notes of those folders whose last is a day old."""
    kept = read(data_dir, now)
    due = [name for name in free if not kept.get(name) or now - kept[name][-1][0] >= DAY]
    if due:
        kept |= {name: [*kept.get(name, []), (now, free[name])] for name in due}
        with suppress(OSError), atomic_write(data_dir / _FILE) as file:  # the disk may be full
            file.write(msgspec.json.encode(kept))


def bytes_a_day(notes: list[Note], latest: Note) -> int | None:
    """The mean, or the usual day's if that is more, so that one clear-out does not hide steady growth.

    Less than a day counts as a whole one, since a bench does not measure around the clock.
    """
    if not notes:
        return None
    usual = statistics.median([_rate(*pair) for pair in pairwise(notes)] or [0])
    return max(0, round(_rate(notes[0], latest)), round(usual))


def _rate(earlier: Note, later: Note) -> float:
    return (earlier[1] - later[1]) / max(1, (later[0] - earlier[0]) / DAY)
