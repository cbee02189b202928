"""Free space, the days left, and a full disk."""

import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest

from specsort.disk import space, trend
from specsort.disk.trend import DAY
from specsort.doctor import examine
from specsort.service import open_database
from specsort.settings import Settings
from tests.serving import fruit, running
from tests.support import missing

GB = 10**9


def test_on_a_full_disk_all_say_so_nothing_is_lost_and_the_service_recovers(tmp_path, fruit_model):
    private = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"], check=False).returncode:
        missing("Mount namespaces")
    (tmp_path / "small").mkdir()
    (tmp_path / "fruit.specsort").write_bytes(fruit_model.to_bytes())
    script = 'mount -t tmpfs -o size=128m none "$1/small" && exec "$0" -m tests.ops.full_disk "$1"'
    command = [*private, "sh", "-c", script, sys.executable, tmp_path]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_a_full_postgres_shows_until_it_takes_a_write_again(tmp_path, postgres, fruit_model):
    url = postgres.new_database()
    with running(tmp_path, database_url=url) as api, psycopg.connect(url, autocommit=True) as server:
        api.service.models.add("fruit", fruit_model.to_bytes(), "tests")
        server.execute(
            "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;"
            "CREATE TRIGGER no_room BEFORE INSERT ON originals EXECUTE FUNCTION no_room()"
        )
        reply = api.http.post("/models/fruit/classify", json={"y": fruit().y[0].tolist()})
        assert reply.status_code == 503 and "disk is full" in reply.json()["detail"]
        assert api.http.get(f"{api.url}/health").status_code == 503
        assert "Postgres server's disk is full" in api.http.get("/space").json()["message"]
        assert dict(examine(api.service.settings))["disk"].level == "problem"
        server.execute("DROP TRIGGER no_room ON originals")
        assert api.http.get(f"{api.url}/health").status_code == 200
        assert dict(examine(api.service.settings))["disk"].level != "problem"
        assert server.execute("SELECT count(*) FROM originals").fetchone() == (0,)


@pytest.mark.parametrize(
    ("free", "status", "days", "words"),
    [
        ([100, 99, 98, 97], "ok", 97, "97.0 GB are free, enough for about 97 days."),
        ([40, 30, 20], "low", 2, "Only 20.0 GB are free, enough for about 2 days."),
        ([50, 49, 48, 90, 89, 88], "ok", 88, "88 days"),  # a clear-out
        ([70, 70, 70, 70, 70, 70, 70, 63], "ok", 63, "63 days"),  # one recording a week
        ([500] * 10 + list(range(99, 59, -1)), "ok", 60, "60 days"),  # what is over a month old is forgotten
        ([50, 50, 51], "ok", None, "51.0 GB are free."),
        ([0.5], "low", None, "Only 500 MB are free."),
    ],
)
def test_the_days_left_follow_the_free_space(tmp_path, monkeypatch, free, status, days, words):
    start = time.time() - (len(free) - 1) * DAY - 1
    for day, gigabytes in enumerate(free):
        for hours in (0, 5)[: len(free) - day]:
            trend.note(tmp_path, {"data": int(gigabytes * GB)}, start + day * DAY + hours * 3600)
    usage = SimpleNamespace(free=int(free[-1] * GB), total=500 * GB)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    found = space.measure(tmp_path, None)
    assert (found.status, found.days_left) == (status, days) and words in found.message
    assert dict(examine(Settings(data_dir=tmp_path)))["disk"].text == found.message


def test_damaged_notes_and_those_of_a_clock_that_ran_ahead_are_started_again(tmp_path):
    (tmp_path / ".free-space.json").write_text('{"data": [[1,')
    trend.note(tmp_path, {"data": 1}, time.time() + 400 * DAY)
    with closing(open_database(Settings(data_dir=tmp_path))) as database:
        assert space.measure(tmp_path, database).bytes_a_day is None
        space.note(tmp_path, database)
        assert space.measure(tmp_path, database).bytes_a_day is not None
