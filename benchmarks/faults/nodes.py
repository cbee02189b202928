"""A hub on Postgres and its boxes, as processes that can be killed and started again."""

import json
import os
import socket
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from benchmarks.faults.forks import Fork
from specsort.roles import Role
from specsort.store.database import Database
from specsort.store.keys import Keys
from specsort_models.model import Model
from tests.postgres import Postgres
from tests.relay import Relay
from tests.serving import KEY, api_client, wait_for

PATIENCE = 600
AFRESH = ()


class Node:
    """`specsort serve` on a port that stays its own while it is down.

    It is a fork, unless a `launcher` is given to go before its command; `AFRESH` is the plain command.
    """

    def __init__(self, folder, launcher=None, **settings):
        folder.mkdir(exist_ok=True)
        self._reserved = socket.socket()
        self._reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reserved.bind(("127.0.0.1", 0))
        self.folder, self.port = folder, self._reserved.getsockname()[1]
        self.url, self.log = f"http://127.0.0.1:{self.port}", folder.with_suffix(".log")
        self.http = api_client(self.url)
        self._launcher = launcher
        settings |= {"data_dir": folder, "port": self.port, "api_key": KEY}
        # Settings from outside could point the run at somebody's real database or hub.
        self._environment = {name: value for name, value in os.environ.items() if "SPECSORT_" not in name}
        self._set(settings)
        self.start()

    def _set(self, settings):
        self._environment |= {
            f"SPECSORT_{name.upper()}": json.dumps(value) if isinstance(value, dict) else str(value)
            for name, value in settings.items()
        }

    def restart(self, **settings):
        self.kill()
        self._set(settings)
        self.start()

    def start(self):
        if self._launcher is None:
            self.process = Fork(self._environment, self.folder.parent, self.log)
            return
        command = [*self._launcher, sys.executable, "-m", "specsort", "serve"]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, env=self._environment, cwd=self.folder.parent
            )

    def kill(self):
        self.process.kill()
        self.process.wait()

    def get(self, path, **query):
        """The reply's JSON, once there is one."""

        def answer():
            assert self.process.poll() is None, self.log.read_text()[-3000:]
            with suppress(httpx.HTTPError):
                return self.http.get(path, params=query).raise_for_status().json()

        return wait_for(answer, PATIENCE)

    def cursor(self):
        return self.get("/results", after="latest")["next"]

    def link(self):
        return self.get("/link")["link"]

    def drain(self):
        wait_for(lambda: (link := self.link())["status"] == "connected" and not link["backlog"], PATIENCE)
        assert self.link()["refused"] == 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self.http.close()
        self._reserved.close()


@dataclass
class Site:
    folder: Path
    postgres: Postgres
    database_url: str
    hub: Node
    relay: Relay

    @contextmanager
    def box(self, name, launcher=None):
        """A box behind the relay, once it has the hub's model."""
        with closing(Database(self.database_url)) as database:
            key = Keys(database).create(name, Role.EDGE, "fault run")
        with Node(self.folder / name, launcher, hub_url=self.relay.url, hub_key=key) as box:
            self.hub.http.put(f"/boxes/{name}/models/fruit").raise_for_status()
            box.get("/models/fruit")
            yield box


@contextmanager
def site(folder: Path, postgres: Postgres, model: Model):
    url = postgres.new_database()
    with Node(folder / "hub", database_url=url) as hub, Relay(hub.port) as relay:
        hub.cursor()
        hub.http.put("/models/fruit", content=model.to_bytes()).raise_for_status()
        yield Site(folder, postgres, url, hub, relay)
