"""A polling cursor is a result's serial number, but jumps at each restore past all that were ever given.

So a client whose cursor belongs to a result that the restore lost gets every result stored since.
"""

import time
from dataclasses import dataclass

import sqlalchemy as sa

from specsort.store.columns import metadata

# For a machine whose clock has been reset. Cursors stay below 2**53, where JavaScript's integers end.
_BLIND_JUMP = 10**10

jumps = sa.Table(
    "cursor_jumps",
    metadata,
    # The results that follow `after_seq` count on from `cursor`.
    sa.Column("cursor", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("after_seq", sa.BigInteger, nullable=False),
)
_JUMPS = jumps.select().order_by(jumps.c.cursor)


@dataclass(frozen=True)
class Cursors:
    jumps: list[tuple[int, int]]

    @classmethod
    def read(cls, connection: sa.Connection) -> "Cursors":
        return cls([(0, 0), *((row.cursor, row.after_seq) for row in connection.execute(_JUMPS))])

    def of(self, seq: int) -> int:
        return max((cursor + seq - after for cursor, after in self.jumps if after < seq), default=0)

    def seq_at(self, cursor: int) -> int:
        """The last serial number that a client with this cursor has had."""
        start, after = max(jump for jump in self.jumps if jump[0] <= cursor)
        return min([after + cursor - start, *(end for later, end in self.jumps if later > cursor)])


def jump(connection: sa.Connection, last_seq: int) -> None:
    """To the time in microseconds: a backup cannot know of earlier restores from it, but the clock does."""
    known = Cursors.read(connection)
    now, last = time.time_ns() // 1000, max(known.of(last_seq), known.jumps[-1][0])
    connection.execute(
        jumps.insert().values(cursor=now if now > last else last + _BLIND_JUMP, after_seq=last_seq)
    )
