"""A polling cursor is a record's serial number, but jumps at each restore past all that were ever given.

So a client whose cursor belongs to a record that the restore lost gets every record stored since.
"""

import functools
import time
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from specsort.errors import ConflictError
from specsort.store.columns import metadata

# For a machine whose clock has been reset. Cursors stay below 2**53, where JavaScript's integers end.
_BLIND_JUMP = 10**10


def jump_table(name: str) -> sa.Table:
    return sa.Table(
        name,
        metadata,
        # The records that follow `after_seq` count on from `cursor`.
        sa.Column("cursor", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("after_seq", sa.BigInteger, nullable=False),
    )


@dataclass(frozen=True)
class Cursors:
    jumps: list[tuple[int, int]]

    @classmethod
    def read(cls, connection: sa.Connection, jumps: sa.Table) -> "Cursors":
        return cls([(0, 0), *sorted((row.cursor, row.after_seq) for row in connection.execute(_all(jumps)))])

    def of(self, seq: int) -> int:
        return max((cursor + seq - after for cursor, after in self.jumps if after < seq), default=0)

    def seq_at(self, cursor: int) -> int:
        """The last serial number that a client with this cursor has had."""
        start, after = max(jump for jump in self.jumps if jump[0] <= cursor)
        return min([after + cursor - start, *(end for later, end in self.jumps if later > cursor)])

    def require_given(self, cursor: int, last_seq: int) -> None:
        if self.seq_at(cursor) > last_seq:
            raise ConflictError(
                f"The cursor {cursor} is past the last one, {self.of(last_seq)}: the database was replaced. "
                "Start again from an earlier cursor, and skip the ids that you know."
            )


@functools.cache
def _all(jumps: sa.Table) -> sa.Select[Any]:
    return jumps.select()


def jump(connection: sa.Connection, jumps: sa.Table, last_seq: int) -> None:
    """To the time in microseconds: a backup cannot know of earlier restores from it, but the clock does."""
    known = Cursors.read(connection, jumps)
    now, last = time.time_ns() // 1000, max(known.of(last_seq), known.jumps[-1][0])
    connection.execute(
        jumps.insert().values(cursor=now if now > last else last + _BLIND_JUMP, after_seq=last_seq)
    )
