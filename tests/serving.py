"""Running services for tests: in this process, or as a real `specsort` process."""

import functools
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np

from specsort.api import server
from specsort.service import Service, open_database
from specsort.settings import Settings
from specsort_models.spectra import Spectra

KEY = "key-of-the-tests"
STARTING = r"shows the progress: (\S+)/#"
AXIS = np.linspace(900.0, 1800.0, 120)
CENTRES = {"apple": 1100.0, "pear": 1350.0, "plum": 1600.0}


def fruit(per_class=12, seed=0):
    """Three made-up classes that any recipe tells apart."""
    rng = np.random.default_rng(seed)
    labels = np.repeat(list(CENTRES), per_class)
    bands = np.exp(-(((AXIS - np.array([[CENTRES[label]] for label in labels])) / 40) ** 2))
    y = (0.5 + 0.3 * np.sin(AXIS / 90) + 0.1 * bands) * rng.uniform(0.9, 1.1, (len(labels), 1))
    samples = [f"{label}-{seed}-{index}" for index, label in enumerate(labels)]
    y += rng.normal(0, 0.002, y.shape)
    return Spectra(AXIS, y, x_unit="cm-1", y_unit="absorbance", labels=labels, samples=samples)


def two_columns(x, y):
    """A spectrum as the bytes of a headerless export."""
    return "".join(f"{float(a)!r},{float(b)!r}\r\n" for a, b in zip(x, y, strict=True)).encode()


def wait_for(condition, seconds=60):
    """The first true value of `condition()`."""
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, "waited in vain"
        time.sleep(min(max(0.02, waited / 10), 0.1))  # eager polling slows what it waits for
    return value


def api_client(url, key=KEY):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return httpx.Client(base_url=f"{url}/api/v1", headers=headers, timeout=120, verify=False)


def all_results(http):
    results, cursor = [], 0
    while (page := http.get("/results", params={"after": cursor, "limit": 1000}).json())["results"]:
        results, cursor = results + page["results"], page["next"]
    return results


@dataclass
class Running:
    url: str
    http: httpx.Client  # has a manager's key, and /api/v1 as its base
    service: Service | None = None
    process: subprocess.Popen | None = None


@functools.cache
def _new_sqlite_file():
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(data_dir=Path(folder), database_url=None)
        open_database(settings).close()
        return settings.database.read_bytes()


def open_service(settings):
    """A new SQLite file is copied, which is quicker than running the migrations for every test."""
    if not settings.database_url and not settings.database.exists():
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        settings.database.write_bytes(_new_sqlite_file())
    return Service(settings)


@contextmanager
def running(data_dir, prepare=None, **settings):
    """A service in this process, on a free port. `prepare(service)` runs before it starts."""
    settings = Settings(data_dir=data_dir, port=0, **settings)
    with server.listen(settings) as listener, open_service(settings) as service:
        service.keys.ensure_first(KEY)
        if prepare:
            prepare(service)
        service.start()
        url, http_server = server.address(listener, settings), server.Server(service)
        thread = threading.Thread(target=http_server.run, args=[[listener]])
        thread.start()
        try:
            with api_client(url) as http:
                yield Running(url, http, service)
        finally:
            service.stopping.set()
            http_server.should_exit = True
            thread.join()


@contextmanager
def process(*arguments, stderr=None, cue=r"is at (\S+)", **environment):
    """`specsort ARGUMENTS` as a real process, once it has said where it listens. It is killed at the end."""
    command = [sys.executable, "-m", "specsort", *map(str, arguments)]
    environment = os.environ | {"SPECSORT_API_KEY": KEY} | environment
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=stderr, text=True, env=environment
    ) as child:
        try:
            found = next(filter(None, (re.search(cue, line) for line in child.stdout)), None)
            assert found, "the service did not start"
            with api_client(found[1]) as http:
                yield Running(found[1], http, process=child)
        finally:
            child.kill()
