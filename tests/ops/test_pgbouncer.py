"""The service on Postgres behind PgBouncer, with the pooler's settings as they come."""

import os
import shutil
import socket
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg
import pytest

from specsort.errors import UnavailableError
from specsort.store.database import Database
from tests.postgres import free_port
from tests.serving import all_results, fruit, running, wait_for
from tests.support import missing, run_cli

LIMITS = "SELECT current_setting('lock_timeout'), current_setting('idle_in_transaction_session_timeout')"


@contextmanager
def pgbouncer(postgres, mode):
    """Gives a function from a database's URL to its URL through the pooler."""
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")):
        missing("PgBouncer")
    port = free_port()

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        (settings := Path(folder, "pgbouncer.ini")).write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=specsort\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = any\npool_mode = {mode}\n"
        )
        user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        with subprocess.Popen([program, "--quiet", settings], user=user) as process:
            try:
                wait_for(listens)
                yield lambda url: url.replace(f":{postgres.port}/", f":{port}/")
            finally:
                process.kill()


@pytest.mark.parametrize("mode", ["session", "transaction"])
def test_service_stores_each_measurement_once_and_is_backed_up(
    postgres, mode, fruit_model, tmp_path, monkeypatch
):
    spectra = fruit(seed=1)
    with pgbouncer(postgres, mode) as pooled:
        url = pooled(postgres.new_database())
        with running(tmp_path / "data", database_url=url) as api, ThreadPoolExecutor(6) as pool:
            api.service.models.add("fruit", fruit_model.to_bytes(), "tests")

            def classify(row):
                body = {"y": spectra.y[row].tolist()}
                headers = {"Idempotency-Key": str(row)}
                api.http.post("/models/fruit/classify", json=body, headers=headers).raise_for_status()
                return len(all_results(api.http))

            assert max(pool.map(classify, [*range(len(spectra))] * 2)) == len(spectra)
        monkeypatch.setenv("SPECSORT_DATABASE_URL", url)
        assert run_cli("backup", tmp_path / "all.zip", "--data-dir", tmp_path / "data") == 0
        monkeypatch.setenv("SPECSORT_DATABASE_URL", url := pooled(postgres.new_database()))
        assert run_cli("restore", tmp_path / "all.zip", "--data-dir", tmp_path / "new") == 0
        with psycopg.connect(url) as connection:
            assert connection.execute("SELECT count(*) FROM results").fetchone() == (len(spectra),)


def test_writers_have_their_limits_and_leave_none_to_the_poolers_other_clients(postgres, monkeypatch):
    monkeypatch.setattr(
        "specsort.store.database._LIMITS",
        {"lock_timeout": "200ms", "idle_in_transaction_session_timeout": "1min"},
    )
    direct = postgres.new_database()
    with pgbouncer(postgres, "transaction") as pooled:
        one, other = Database(pooled(direct)), Database(pooled(direct))
        with closing(one), closing(other), one.write() as connection:
            assert tuple(connection.exec_driver_sql(LIMITS).one()) == ("200ms", "1min")
            with pytest.raises(UnavailableError, match="lock timeout"), other.write():
                pass
        with psycopg.connect(pooled(direct)) as stranger:
            assert stranger.execute(LIMITS).fetchone() == ("0", "0")
    with closing(Database(direct)) as database, database.read() as connection:
        assert tuple(connection.exec_driver_sql(LIMITS).one()) == ("200ms", "1min")
        assert connection.connection.driver_connection.prepare_threshold is not None
