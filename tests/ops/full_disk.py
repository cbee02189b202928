"""A bench whose disk fills. `test_space.py` runs it where the folder `small` is a small file system."""

import errno
import math
import sys
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from specsort.cli import build
from specsort.disk import reserve
from specsort.errors import UnavailableError
from specsort.store.database import Database
from tests.retention.aged import BOTH, age_everything, apply
from tests.serving import AXIS, all_results, fruit, running, two_columns, wait_for

FULL = "specsort_disk_full"


def fill(file):
    with pytest.raises(OSError) as raised, file.open("ab", buffering=0) as stream:
        while True:
            stream.write(bytes(2**20))
    assert raised.value.errno == errno.ENOSPC


def main(folder):
    data, ballast, exports = folder / "small" / "data", folder / "small" / "ballast", folder / "exports"
    exports.mkdir()
    (shelf := folder / "archive").mkdir()
    ys = iter(fruit(200).y)
    settings = {
        "archive_folder": shelf,
        "models": {"fruit": folder / "fruit.specsort"},
        "instruments": {"ftir": {"kind": "cary630", "folder": exports, "settle_seconds": 0.02}},
    }

    def doctor():
        done = CliRunner().invoke(build("doctor"), ["doctor", "--data-dir", str(data)])
        return done.exit_code, "cannot be stored" in done.output

    def classify():
        return api.http.post("/models/fruit/classify", json={"y": next(ys).tolist()})

    def state():
        [line] = [s for s in api.http.get(f"{api.url}/metrics").text.splitlines() if s.startswith(FULL)]
        return api.http.get(f"{api.url}/health").status_code, api.http.get("/space").json()["status"], line

    with running(data, **settings) as api:
        stored = classify().json()["results"]
        wait_for((data / ".reserve").exists)
        assert (state(), doctor()) == ((200, "low", f"{FULL} 0.0"), (0, False))

        fill(ballast)
        assert (state(), doctor()) == ((503, "full", f"{FULL} 1.0"), (1, True))
        while (reply := classify()).is_success:  # into what SQLite's log had taken before
            stored += reply.json()["results"]
        assert reply.status_code == 503 and "disk is full, so nothing was stored" in reply.json()["detail"]
        (exports / "late.csv").write_bytes(content := two_columns(AXIS, next(ys)))
        wait_for(lambda: "disk is full" in (api.http.get("/instruments/ftir").json()["message"] or ""))
        assert all_results(api.http) == stored

        # The rule that frees room can be set, and runs.
        with pytest.MonkeyPatch.context() as patch:
            age_everything(patch)
            assert apply(api.http, **BOTH)["moved"] == dict.fromkeys(["originals", "spectra"], len(stored))
        [late] = wait_for(lambda: all_results(api.http)[len(stored) :])
        assert api.http.get(f"/spectra/{late['spectrum_id']}/original").content == content
        assert classify().is_success and state() == (200, "low", f"{FULL} 0.0")

    fill(ballast)
    assert doctor() == (1, True)
    with pytest.raises(UnavailableError, match="disk is full"), running(data, **settings):
        pass
    ballast.unlink()
    with closing(Database(data / "specsort.db")) as database:
        reserve.keep(database, math.inf)
    fill(ballast)
    with running(data, **settings) as api:
        assert len(all_results(api.http)) == len(stored) + 2
        ballast.unlink()
        reserve.keep(api.service.database, math.inf)
        fill(ballast)
        assert api.http.post("/session").is_success and state()[0] == 200


if __name__ == "__main__":
    main(Path(sys.argv[1]))
