"""Fast inserts: rows go straight to the driver, in the form that each database takes quickest."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any

import sqlalchemy as sa

from specsort.store.columns import Text
from specsort.store.database import driver_cursor

# More rows repay COPY's extra round trip.
_FEW_ROWS = 32


def insert_rows(
    connection: sa.Connection, table: sa.Table, rows: list[dict[str, Any]], *, skip_known: bool = False
) -> None:
    """`connection.execute(table.insert(), rows)` in a fraction of the time. Every row has the same keys."""
    if rows:
        with driver_cursor(connection) as cursor:
            _insert(connection, cursor, table, rows, skip_known)


def insert_together(connection: sa.Connection, batch: Mapping[sa.Table, list[dict[str, Any]]]) -> None:
    """`insert_rows` for each table in turn. A few rows reach Postgres as one statement.

    After each round trip, the writer would have to win the interpreter back from the requests.
    """
    given = [(table, rows) for table, rows in batch.items() if rows]
    with driver_cursor(connection) as cursor:
        if connection.dialect.name == "sqlite" or not 0 < max(map(len, batch.values())) <= _FEW_ROWS:
            for table, rows in given:
                _insert(connection, cursor, table, rows, False)
            return
        parts = [(_layout(connection.dialect, table, tuple(rows[0])), rows) for table, rows in given]
        sql = _joint_insert(*((layout, len(rows)) for layout, rows in parts))
        cursor.execute(sql, [value for layout, rows in parts for value in layout.values(rows)])


def _insert(
    connection: sa.Connection, cursor: Any, table: sa.Table, rows: list[dict[str, Any]], skip_known: bool
) -> None:
    layout = _layout(connection.dialect, table, tuple(rows[0]))
    sql, flat = layout.insert_one + (" ON CONFLICT DO NOTHING" if skip_known else ""), layout.values(rows)
    if len(rows) == 1:
        cursor.execute(sql, flat)
        return
    values = zip(*[iter(flat)] * len(layout.names), strict=True)
    if len(rows) > _FEW_ROWS and not skip_known and connection.dialect.name != "sqlite":
        copy_rows(connection, table, layout.names, layout.types, values)
    else:
        cursor.executemany(sql, values)


def copy_rows(
    connection: sa.Connection,
    table: sa.Table,
    names: Iterable[str],
    types: Sequence[Any],
    rows: Iterable[Sequence[Any]],
) -> None:
    """Postgres' binary COPY, of values as the driver takes them."""
    quoted = ", ".join(map(connection.dialect.identifier_preparer.quote, names))
    sql = f"COPY {table.name} ({quoted}) FROM STDIN (FORMAT BINARY)"
    with driver_cursor(connection) as cursor, cursor.copy(sql) as copy:
        copy.set_types(types)
        for row in rows:
            copy.write_row(row)


class _Layout:
    """Some columns of a table, as one driver takes them."""

    def __init__(self, dialect: sa.Dialect, table: sa.Table, names: tuple[str, ...]) -> None:
        self.names = names
        self._target = f"{table.name} ({', '.join(map(dialect.identifier_preparer.quote, names))})"
        marks = itertools.repeat("?") if dialect.name == "sqlite" else _numbered_marks()
        self.insert_one = self.insert(1, marks)
        kinds = [table.c[name].type for name in names]
        self.types = [kind.compile(dialect).lower() for kind in kinds]
        self._texts = [isinstance(kind, Text) for kind in kinds]
        self._conversions = [
            (at, convert)
            for at, kind in enumerate(kinds)
            if not isinstance(getattr(kind, "impl", kind), sa.LargeBinary | sa.Text)
            and (convert := kind.dialect_impl(dialect).bind_processor(dialect))
        ]

    def insert(self, count: int, marks: Iterator[str]) -> str:
        rows = (f"({', '.join(itertools.islice(marks, len(self.names)))})" for _ in range(count))
        return f"INSERT INTO {self._target} VALUES {', '.join(rows)}"

    def values(self, rows: list[dict[str, Any]]) -> list[Any]:
        """Row after row. Most are text or bytes, which need no call each."""
        values = list(itertools.chain.from_iterable(map(itemgetter(*self.names), rows)))
        if "\0" in "".join(filter(None, itertools.compress(values, itertools.cycle(self._texts)))):
            values = [Text.without_nul(value) if isinstance(value, str) else value for value in values]
        for at, convert in self._conversions:
            values[at :: len(self.names)] = map(convert, values[at :: len(self.names)])
        return values


_layout = functools.lru_cache(64)(_Layout)


@functools.lru_cache(2 * _FEW_ROWS)
def _joint_insert(*shapes: tuple[_Layout, int]) -> str:
    """For Postgres: so many rows with each layout."""
    marks = _numbered_marks()
    *first, last = (layout.insert(count, marks) for layout, count in shapes)
    steps = ", ".join(f"step{at} AS ({insert})" for at, insert in enumerate(first))
    return f"WITH {steps} {last}" if first else last


def _numbered_marks() -> Iterator[str]:
    return (f"${number}" for number in itertools.count(1))
