"""docker-compose.yml without Docker: its commands, environments and health checks, as local processes."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import time
import tomllib
from contextlib import ExitStack
from pathlib import Path

import httpx
import psycopg
import yaml

from specsort.acquisition.instruments import configured
from specsort.settings import load_settings
from specsort.store.columns import new_id
from tests.postgres import Postgres, free_port
from tests.serving import all_results, api_client, wait_for

ROOT = Path(__file__).parents[2]
COMPOSE = (ROOT / "docker-compose.yml").read_text()
DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
SECRETS = {"POSTGRES_PASSWORD": "p@ss/w:rd%", "HUB_KEY": "key-of-the-hub", "BOX_KEY": "key-of-the-box"}
VARIABLE = re.compile(r"\$\{(\w+):([?-])([^}]*)}")


def instruction(name):
    return re.findall(rf"^{name} (.*)", DOCKERFILE, re.MULTILINE)[-1]


class Container:
    """Its volumes are folders, and its port is a free one of the host's."""

    def __init__(self, name, folder, ports):
        filled = VARIABLE.sub(lambda found: SECRETS[found[1]] if found[2] == "?" else found[3], COMPOSE)
        self.service = yaml.safe_load(filled)["services"][name]
        self.url, self.port = f"http://127.0.0.1:{ports[name]}", ports[name]
        self._changes = {
            f"{host}:{5432 if host == 'postgres' else 8000}": f"127.0.0.1:{port}"
            for host, port in ports.items()
        }
        self._changes |= {
            "127.0.0.1:8000": f"127.0.0.1:{self.port}",
            "0.0.0.0": "127.0.0.1",
            "/data": str(folder / name),
        }

    def run(self, stack):
        image = dict(pair.split("=") for pair in shlex.split(instruction("ENV")))
        # The checkout's own cache, to spare the test the compiling.
        given = {
            k: self._here(v)
            for k, v in (image | self.service["environment"]).items()
            if k not in ("PATH", "NUMBA_CACHE_DIR")
        }
        command = [
            sys.executable,
            "-m",
            *yaml.safe_load(instruction("ENTRYPOINT")),
            *map(self._here, self.service["command"]),
        ]
        environment = os.environ | given | {"SPECSORT_PORT": str(self.port)}
        self.process = stack.enter_context(
            subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)
        )
        stack.callback(self.process.kill)

    def line_with(self, text):
        return next(line for line in self.process.stdout if text in line)

    def is_healthy(self):
        _, program, *arguments = self.service["healthcheck"]["test"]
        program = sys.executable if program == "python" else shutil.which(program)
        arguments = [str(self.port) if each == "5432" else self._here(each) for each in arguments]
        return subprocess.run([program, *arguments], capture_output=True).returncode == 0

    def _here(self, text):
        for inside, outside in self._changes.items():
            text = re.sub(f"{re.escape(inside)}(?!\\w)", outside, text)
        return text


def require_password(server, environment):
    """As the Postgres image sets itself up."""
    user, password = environment["POSTGRES_USER"], environment["POSTGRES_PASSWORD"]
    with psycopg.connect(server.url("postgres"), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {user}")
        connection.execute(f"ALTER ROLE {user} PASSWORD '{password}'")
        (server.folder / "data/pg_hba.conf").write_text("host all all 127.0.0.1/32 scram-sha-256\n")
        connection.execute("SELECT pg_reload_conf()")


def test_the_compose_files_services_work_together(tmp_path):
    with Postgres() as server, ExitStack() as stack:
        ports = {"postgres": server.port, "hub": free_port(), "edge": free_port()}
        postgres, hub, edge = (Container(name, tmp_path, ports) for name in ports)
        require_password(server, postgres.service["environment"])
        assert postgres.is_healthy() and not hub.is_healthy()
        hub.run(stack)
        edge.run(stack)
        hub.line_with("is at")
        edge_key = edge.line_with("#key=").strip().partition("#key=")[2]
        assert hub.is_healthy() and edge.is_healthy()
        with api_client(hub.url, SECRETS["HUB_KEY"]) as central, api_client(edge.url, edge_key) as box:
            wanted = {f"simulated/{each['id']}" for each in box.get("/instruments").json()["instruments"]}
            wait_for(lambda: {result["instrument"] for result in all_results(central)} == wanted, 120)
            assert central.get("/boxes", headers={"Host": "hub:8000"}).json()["boxes"][0]["last_contact"]
        assert httpx.get(f"{hub.url}/api/v1/results").status_code == 401
        server.stop("immediate")
        assert not hub.is_healthy() and not postgres.is_healthy() and edge.is_healthy()
        for container in (edge, hub):
            container.process.terminate()
            assert container.process.wait(60) == 0


def test_no_secret_has_a_default_and_nothing_is_open_or_root():
    assert {name for name, kind, _ in VARIABLE.findall(COMPOSE) if kind == "?"} == set(SECRETS)
    services = yaml.safe_load(COMPOSE)["services"].values()
    assert all(port.startswith("127.0.0.1:") for service in services for port in service.get("ports", []))
    assert int(instruction("USER")) > 0


def test_the_image_is_given_all_that_the_wheel_needs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    needed = {
        "pyproject.toml",
        "constraints.txt",
        project["project"]["readme"],
        *(p.split("/")[0] for p in packages),
    }
    assert needed <= set(re.findall("^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    assert (
        set(re.search(r"/source\[(.*)]", DOCKERFILE)[1].split(","))
        <= project["project"]["optional-dependencies"].keys()
    )


def test_the_benchs_settings_are_valid():
    assert [name for name, *_ in configured(load_settings(ROOT / "deploy/bench.toml"))] == ["ftir", "nano"]


def test_ids_rise_on_a_clock_as_coarse_as_that_of_windows(monkeypatch):
    now = time.time_ns()
    monkeypatch.setattr(time, "time_ns", lambda: now)
    ids = [new_id() for _ in range(100)]
    assert ids == sorted(ids)
