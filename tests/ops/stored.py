"""What a database and a data folder hold, read without the code under test."""

import json
import sqlite3
from contextlib import closing

import psycopg


def rows_of(data_dir, url=None):
    """Every table's rows, in an order and with values that do not depend on the database."""
    if url:
        connection = psycopg.connect(url)
        for kind in ("json", "bool"):
            connection.adapters.register_loader(kind, psycopg.types.string.TextLoader)
        listing = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
    else:
        connection = sqlite3.connect(data_dir / "specsort.db")
        listing = "SELECT name FROM sqlite_master WHERE type = 'table'"
    with closing(connection):
        names = [name for (name,) in connection.execute(listing).fetchall()]
        return {name: _rows(connection.execute(f'SELECT * FROM "{name}"')) for name in names}


def _rows(cursor):
    flags = [column[1] == psycopg.postgres.types["bool"].oid for column in cursor.description]
    names = [column[0] for column in cursor.description]
    rows = (
        {n: int(v == "t") if flag and v else v for n, flag, v in zip(names, flags, row, strict=True)}
        for row in cursor
    )
    return sorted(rows, key=lambda row: (row.get("seq", 0), json.dumps(row, default=bytes.hex)))


def files_of(data_dir):
    return {
        path.relative_to(data_dir).as_posix(): (path.read_bytes(), path.stat().st_mtime_ns)
        for path in data_dir.rglob("*")
        if path.is_file()
        and not any(part.startswith(("specsort.db", ".")) for part in path.relative_to(data_dir).parts)
    }


def without_restores(tables):
    entries = [row for row in tables["audit"] if row["action"] not in ("backup restored", "sending paused")]
    return tables | {"audit": entries, "cursor_jumps": [], "feed_jumps": []}
