"""A real Postgres server in a temporary folder, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import closing
from functools import cached_property
from pathlib import Path

import psycopg

from specsort.store.database import Database
from specsort.store.schema import migrate
from tests.support import missing


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Postgres:
    def __init__(self, fsync=True, autovacuum=True):
        """Without `fsync` it is much quicker, and loses data only if the machine itself goes down."""
        self._options = f"-c fsync={fsync} -c full_page_writes={fsync} -c autovacuum={autovacuum}"
        debian = map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))
        self._pg_ctl = shutil.which("pg_ctl", path=os.pathsep.join([os.environ["PATH"], *debian]))
        if not self._pg_ctl:
            missing("Postgres")
        # Postgres refuses to run as root.
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="specsort-postgres-")), free_port()
        if self._user:
            shutil.chown(self.folder, self._user)
        self._control(
            "initdb", "-o", "--no-sync --auth=trust --username=specsort --encoding=UTF8 --no-locale"
        )
        self.start()

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c max_connections=200"
        self._control("start", "--log", self.folder / "log", "-o", f"{options} {self._options}")

    def stop(self, mode="fast"):
        self._control("stop", "--mode", mode)

    def new_database(self, migrated=False):
        """The URL of an empty database, or of one with empty tables."""
        name, template = f"test_{uuid.uuid4().hex}", self._migrated if migrated else "template1"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def url(self, name):
        return f"postgresql://specsort@127.0.0.1:{self.port}/{name}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.folder)

    @cached_property
    def _migrated(self):
        with closing(Database(url := self.new_database())) as database:
            migrate(database)
        return url.rpartition("/")[2]

    def _control(self, *arguments):
        command = [self._pg_ctl, "--silent", "--pgdata", self.folder / "data", *arguments]
        subprocess.run(command, check=True, user=self._user, cwd=self.folder)
