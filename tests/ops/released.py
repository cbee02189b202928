"""A database of schema 007 of any size, and its upgrade in a process that can be killed at a given statement.

python -m tests.ops.released migrate|compress DATABASE [SQL COUNT]
"""

import functools
import hashlib
import os
import re
import signal
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import msgspec
import numpy as np
import orjson
import sqlalchemy as sa

from specsort.store import bulk, originals, schema, spectra
from specsort.store.database import Database

ROOT = Path(__file__).parents[2]
_AT_ONCE = 50_000
_TIME = "'2026-01-01T00:00:00.' || substr(n, 4) || 'Z'"
_DETAILS = '{"membership":{"a":0.9458498664847189,"b":0.0541501335152811},"held":false,"reason":"It fits."'
# Of ten results, three are a sample's replicates, and two came from a watched folder. One in 100 is labelled.
_ROWS = {
    "arrivals (id, key, created_at, actor, original)": f"id, 'k' || id, {_TIME}, 'first', :original || tag",
    "spectra (id, arrival_id, axis_id, created_at, simulated, metadata, y)": (
        f"id, id, :axis, {_TIME}, false, '{{}}', :y"
    ),
    "samples (id, created_at, actor, model, sample, claimed, sample_key, planned, is_check)": (
        f"id, {_TIME}, 'first', 'fruit', n, 'a', n, 3, false WHERE i % 10 = 0"
    ),
    "results (id, spectrum_id, created_at, model, model_version, verdict, simulated, facet, details)": (
        f"id, id, {_TIME}, 'fruit', 1, 'unknown', false, '[null,\"unknown\",null,\"fruit\"]', "
        "JSON(:details || CASE WHEN i % 10 < 3 THEN ',\"sample_id\":\"' || tenth || '\"}' ELSE '}' END)"
    ),
    "sample_events (id, created_at, actor, sample_id, kind, details)": (
        f"id, {_TIME}, 'first', tenth, 'replicate', JSON('{{\"result_id\":\"' || id || '\"}}')"
        " WHERE i % 10 < 3"
    ),
    "folder_ledger (instrument, sha256, path, stem, size, modified_ns, seen_at, arrival_id)": (
        f"'ftir', id || id, n || '.csv', n, 1, 1, {_TIME}, id WHERE i % 10 > 7"
    ),
    "labels (id, created_at, actor, dataset, spectrum_id, label)": (
        f"id, {_TIME}, 'first', 'many', id, 'a' WHERE i % 100 = 0"
    ),
}
_tables = functools.cache(lambda: schema.tables_at("007"))


def lay_down(database, count, points):
    """What release 0.1 left in the tests' fixture, and `count` results more, each with a JSON original."""
    with database.write() as connection:
        schema.upgrade(connection, "007")
        _load_fixture(connection)
        x, y = spectra.pack(np.arange(float(points))), np.random.default_rng(0).normal(0.5, 0.1, points)
        connection.execute(spectra.axes.insert().values(id=spectra.axis_id(x), x=x))
    given = {"axis": spectra.axis_id(x), "y": spectra.pack(y), "details": _DETAILS}
    given["original"] = orjson.dumps({"y": y.tolist()})
    for start in range(0, count, _AT_ONCE):
        with database.write() as connection:
            for target, values in _ROWS.items():
                sql = _insert(database, target, values, start, min(count, start + _AT_ONCE))
                connection.execute(sa.text(sql), given)


def unpacked(archive, folder):
    with tarfile.open(archive) as packed:
        # Debian's Python 3.11.2 has no `filter` argument, and 3.12 warns without a filter.
        packed.extraction_filter = getattr(tarfile, "data_filter", None)
        packed.extractall(folder)
    return folder


def _load_fixture(connection):
    with tempfile.TemporaryDirectory() as folder:
        unpacked(ROOT / "tests/fixtures/schema007-model1-backup1.tar.xz", folder)
        with zipfile.ZipFile(Path(folder, "backup.zip")) as backup:
            for table in _tables():
                for name in filter(lambda name: name.startswith(f"tables/{table.name}/"), backup.namelist()):
                    bulk.write(connection, table, msgspec.msgpack.decode(backup.read(name)))
                bulk.continue_numbering(connection, table)


def _insert(database, target, values, start, end):
    values, where, condition = values.partition(" WHERE ")
    if database.is_sqlite:
        values = values.replace("JSON(", "(").replace(":original || tag", "CAST(:original || n AS BLOB)")
    else:
        values = re.sub(r"JSON\((.*)\)", r"CAST(\1 AS JSON)", values).replace("|| tag", "|| CAST(n AS BYTEA)")
    n, tenth = (f"CAST(100000000 + {i} AS TEXT)" for i in ("i", "i - i % 10"))
    return (
        f"WITH RECURSIVE counted(i) AS "
        f"(SELECT {start} UNION ALL SELECT i + 1 FROM counted WHERE i + 1 < {end}) "
        f"INSERT INTO {target} SELECT {values} FROM (SELECT i, {n} AS n, '{'0' * 23}' || {n} AS id, "
        f"'{'0' * 23}' || {tenth} AS tenth FROM counted) AS numbers{where}{condition}"
    )


def digests(database):
    """Of the rows of every table of schema 007, in the columns that it had. Originals as they came."""
    found = {}
    with database.read() as connection:
        has_moved = sa.inspect(connection).has_table("originals")
        for table in _tables():
            columns = [sa.cast(c, sa.Text) if isinstance(c.type, sa.JSON) else c for c in table.c]
            query = sa.select(*columns).order_by(*table.primary_key).execution_options(yield_per=2000)
            digest, count = hashlib.sha1(), 0
            for part in connection.execute(query).partitions():
                rows = list(map(tuple, part))
                if has_moved and table.name == "arrivals":
                    contents = originals.read(connection, [row[0] for row in rows])
                    rows = [(*row[:-1], contents.get(row[0])) for row in rows]
                digest.update(msgspec.msgpack.encode(rows))
                count += len(rows)
            found[table.name] = count, digest.hexdigest()
    return found


def start(work, address, *killed_at):
    """The process prints its peak memory in KiB. It is killed before the COUNTth statement that holds SQL."""
    command = [sys.executable, "-m", "tests.ops.released", work, str(address), *map(str, killed_at)]
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)


def _main(work, address, fatal=None, count=1):
    database, seen = Database(address if "://" in address else Path(address)), []

    @sa.event.listens_for(database.engine, "before_cursor_execute")
    def die(connection, cursor, statement, *_):
        if fatal and fatal in statement:
            seen.append(None)
            if len(seen) == int(count):
                if database.is_sqlite:  # so that what is half done is on the disk
                    cursor.execute("PRAGMA cache_size=0")
                    cursor.execute("CREATE TABLE spilled AS SELECT zeroblob(1000000)")
                os.kill(os.getpid(), signal.SIGKILL)

    if work == "migrate":
        schema.migrate(database)
    else:
        sum(originals.compress_old(database))
    database.close()
    print(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


if __name__ == "__main__":
    _main(*sys.argv[1:])
