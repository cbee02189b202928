"""What every table shares: the metadata, column types, ids and times."""

import random
import time
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData(naming_convention={"ix": "ix_%(table_name)s_%(column_0_N_name)s"})

# SQLite numbers rows by itself only in a column of exactly this type.
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MAX_SERIAL = 2**63 - 1
# Ids are no secret, and a system call for each would hand the interpreter to another thread.
_random_bits = random.Random().getrandbits
_last_tick = 0
# Replicas' clocks differ a little, and a clock that is kept right steps back a little.
_CLOCK_SLACK = timedelta(minutes=5)


class Text(sa.TypeDecorator[str]):
    """Text that both databases accept: Postgres refuses NUL."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> str | None:
        return value and self.without_nul(value)

    @staticmethod
    def without_nul(value: str) -> str:
        return value.replace("\0", "\ufffd")


def new_id() -> str:
    """Unique across machines, and rising with time, so that an index grows only at its end."""
    global _last_tick
    # Windows' clock stands still for 16 ms, and an arrival's spectra are read back in the order of their ids.
    _last_tick = max(_last_tick + 1, time.time_ns() // 1000)
    return f"{_last_tick:014x}{_random_bits(72):018x}"


def timestamp(moment: datetime | None = None) -> str:
    """A moment (by default, now) as UTC text of fixed width: it sorts, and is the same in any database."""
    utc = moment.astimezone(UTC) if moment else datetime.now(UTC)
    return utc.isoformat(timespec="microseconds").replace("+00:00", "Z")


def in_the_future(moment: str) -> bool:
    """Whether a record was dated by a clock that ran ahead, so that its age is unknown."""
    return moment > timestamp(datetime.now(UTC) + _CLOCK_SLACK)
