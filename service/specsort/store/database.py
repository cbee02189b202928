"""Connections to SQLite or Postgres, with one rule for both: writers take turns."""

import functools
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import orjson
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from specsort.errors import ConfigError, UnavailableError

Connection = sa.Connection
Row = sa.Row[Any]
Table = sa.Table
_Arguments = ParamSpec("_Arguments")
_Value = TypeVar("_Value")

WAIT_SECONDS = 15
# A disk with less free is as good as full: SQLite's log alone takes more.
FULL_BYTES = 8 * 2**20
_POSTGRES_DISK_FULL = "53100"
_FULL = "The database's disk is full, so nothing was stored. Free some space, then try again."
# SQLite's log is emptied at this size. What a long backup or upload took beyond twice it is given back.
_LOG_BYTES = 16 * 2**20
_OUT_OF_REACH = sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError
_WRITERS_LOCK = int.from_bytes(b"specsort")
_POSTGRES_OPTIONS = {
    "connect_timeout": 5,
    "tcp_user_timeout": WAIT_SECONDS * 1000,
    "keepalives_idle": WAIT_SECONDS,
}
# A replica that hangs in the middle of a write must not keep the others from writing.
_LIMITS = {"lock_timeout": f"{WAIT_SECONDS}s", "idle_in_transaction_session_timeout": "60s"}


class Database:
    def __init__(self, url: str | Path, archive_folder: Path | None = None) -> None:
        self.engine = _create_engine(url)
        self.engine.update_execution_options(archive_folder=archive_folder)
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        self.file = Path(self.engine.url.database or "") if self.is_sqlite else None
        # Set when Postgres refuses a write for want of space; `sizes` clears it.
        self.server_was_full = False
        # SQLite makes a waiting writer sleep and poll; a lock hands over at once.
        self._turn = threading.Lock()
        # SQLite's writers hand one connection on. One to Postgres can be cut, so the pool must test it.
        self._kept: sa.Connection | None = None
        self._wakers: list[Callable[[], object]] = []
        self._begin = (
            "BEGIN IMMEDIATE"
            if self.is_sqlite
            else f"{_select_limits(local=True)}, pg_advisory_xact_lock({_WRITERS_LOCK})"
        )

    def __str__(self) -> str:
        if self.is_sqlite:  # a URL would escape a Windows path's backslashes
            return str(self.engine.url.database)
        return self.engine.url.set(query={}).render_as_string(hide_password=True)

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except _OUT_OF_REACH as error:
            raise UnavailableError(self._explain(error)) from error

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction, durable once the block ends.

        One runs at a time across all processes. So a check followed by an insert cannot race, and serial
        numbers become visible in order, which is why a polling cursor never skips a row.
        """
        if not self._turn.acquire(timeout=WAIT_SECONDS):
            raise UnavailableError("The database is busy. Try again.")
        try:
            kept, self._kept = self._kept, None
            connection = kept or self.engine.connect()
            remembered = connection.info
            try:
                connection.begin()
                with driver_cursor(connection) as cursor:
                    cursor.execute(self._begin)
                yield connection
                connection.commit()
            except BaseException:
                remembered.clear()  # it may tell of rows that are now rolled back
                connection.rollback()  # after a failed commit, `close` alone leaves the transaction open
                connection.close()
                raise
            if self.is_sqlite:
                self._kept = connection
            else:
                connection.close()
        except _OUT_OF_REACH as error:
            raise UnavailableError(self._explain(error)) from error
        finally:
            self._turn.release()
        for wake in self._wakers.copy():
            wake()

    @contextmanager
    def waking(self, wake: Callable[[], object]) -> Iterator[None]:
        """Within the block, `wake` is called after each commit of this process. It must return at once."""
        self._wakers.append(wake)
        try:
            yield
        finally:
            self._wakers.remove(wake)

    def close(self) -> None:
        kept, self._kept = self._kept, None
        if kept:
            kept.close()
        self.engine.dispose()

    def _explain(self, error: Exception) -> str:
        cause = getattr(error, "orig", "no connection is free")
        if getattr(cause, "sqlstate", None) == _POSTGRES_DISK_FULL:
            self.server_was_full = True
            return _FULL
        code = getattr(cause, "sqlite_errorname", "")
        # Where SQLite cannot make its side files, it does not say why.
        if self.file and code.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN")):
            with suppress(OSError):
                code = "SQLITE_FULL" if shutil.disk_usage(self.file.parent).free < FULL_BYTES else code
        if code == "SQLITE_FULL":
            return _FULL
        first_line = str(cause).partition("\n")[0]
        return f"The database is not available ({first_line}). Try again."


def reads(
    work: Callable[Concatenate[Connection, _Arguments], _Value], *, writing: bool = False
) -> Callable[Concatenate[Database | Connection, _Arguments], _Value]:
    """Given the database, `work` gets a transaction of its own. Given a connection, it joins the caller's."""

    def run(source: Database | Connection, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Value:
        if not isinstance(source, Database):
            return work(source, *args, **kwargs)
        with source.write() if writing else source.read() as connection:
            return work(connection, *args, **kwargs)

    return functools.wraps(work)(run)


def writes(
    work: Callable[Concatenate[Connection, _Arguments], _Value],
) -> Callable[Concatenate[Database | Connection, _Arguments], _Value]:
    return reads(work, writing=True)


@contextmanager
def driver_cursor(connection: sa.Connection) -> Iterator[Any]:
    """It spares a statement SQLAlchemy's work, but its errors are SQLAlchemy's."""
    module: Any = connection.dialect.loaded_dbapi
    driver, errors = connection.connection.dbapi_connection, module.Error
    # Psycopg's usual cursor would rewrite the marks of a long statement at each call.
    opened = module.Cursor if connection.dialect.name == "sqlite" else module.RawCursor
    try:
        with closing(opened(driver)) as cursor:
            yield cursor
    except errors as error:
        if getattr(driver, "closed", False):
            connection.invalidate()
        raise sa.exc.DBAPIError.instance(None, None, error, errors) from error


def upsert(connection: sa.Connection, table: sa.Table, changed: Iterable[str] = (), /, **row: Any) -> None:
    """Insert a row. If its primary key is there, update the `changed` columns instead; by default, all."""
    insert = (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(table).values(row)
    news = {name: row[name] for name in changed or row}
    connection.execute(insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=news))


def blank(connection: sa.Connection, column: sa.Column[Any], empty: bytes | None, *where: Any) -> None:
    """Empty a large column of some rows, so that new rows can use its space."""
    if connection.dialect.name == "sqlite":
        # SQLite joins pages that are left nearly empty only when it has to take a row out.
        table = sa.table(column.table.name, sa.column("rowid"), sa.column(column.name))
        rows: sa.Select[Any] = sa.select(sa.column("rowid")).select_from(column.table).where(*where)
        values = {column.name: empty, "rowid": table.c.rowid}
        connection.execute(table.update().where(table.c.rowid.in_(rows)).values(values))
    else:
        connection.execute(column.table.update().where(*where).values({column: empty}))


def _create_engine(address: str | Path) -> sa.Engine:
    try:
        url = (
            sa.make_url(address)
            if isinstance(address, str)
            else sa.URL.create("sqlite", database=str(address))
        )
    except (sa.exc.ArgumentError, ValueError):
        raise ConfigError("The database URL must look like postgresql://user:password@host/name.") from None
    shared: dict[str, Any] = {
        "json_serializer": lambda value: orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode(),
        "json_deserializer": orjson.loads,
        "pool_size": 8,
        # The last one used has the latest pages in its cache; SQLite empties the others' at each commit.
        "pool_use_lifo": True,
        "pool_timeout": WAIT_SECONDS,
        "hide_parameters": True,
    }
    if url.get_backend_name() == "sqlite":
        if url.database in (None, "", ":memory:"):
            raise ConfigError("A database in memory would lose every spectrum; give SQLite a file.")
        engine = sa.create_engine(url, connect_args={"timeout": WAIT_SECONDS}, **shared)
        sa.event.listen(engine, "connect", _prepare_sqlite)
        return engine
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise ConfigError(f"specsort stores in SQLite or Postgres, not {url.get_backend_name()}.")
    options = {name: value for name, value in _POSTGRES_OPTIONS.items() if name not in url.query}
    try:
        engine = sa.create_engine(
            url.set(drivername="postgresql+psycopg"), connect_args=options, pool_pre_ping=True, **shared
        )
    except ImportError as error:
        raise ConfigError(
            'Postgres needs an extra; in the checkout run: pip install ".[postgres]"'
        ) from error
    sa.event.listen(engine, "connect", _prepare_postgres)
    return engine


def _prepare_postgres(connection: Any, _: object) -> None:
    """PgBouncer refuses start-up options, and may run each transaction in another server session."""
    # A pooler makes up the process id that it reports on connecting.
    if connection.execute("SELECT pg_backend_pid()").fetchone() == (connection.info.backend_pid,):
        connection.execute(_select_limits(local=False))
    else:
        connection.prepare_threshold = None
    connection.commit()


def _select_limits(*, local: bool) -> str:
    """Sets them for the session or, if local, for the transaction."""
    return "SELECT " + ", ".join(
        f"set_config('{name}', '{value}', {local})" for name, value in _LIMITS.items()
    )


def _prepare_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # `write` begins its own transactions
    for pragma in (
        # A commit writes a dozen whole pages, and a row that is just over half a page wastes the rest.
        "page_size=4096",
        "journal_mode=WAL",
        "synchronous=FULL",
        "fullfsync=ON",
        "foreign_keys=ON",
        f"journal_size_limit={2 * _LOG_BYTES}",
    ):
        connection.execute(f"PRAGMA {pragma}")
    (page_bytes,) = connection.execute("PRAGMA page_size").fetchone()
    connection.execute(f"PRAGMA wal_autocheckpoint={_LOG_BYTES // page_bytes}")
