"""Fill a box's disk, and stop a hub's database. Neither process is restarted."""

import errno
import os
import time
from pathlib import Path

from benchmarks.faults.load import Load

# The data folder and the temporary files are on a small disk that only the box sees.
_MOUNT = 'mount -t tmpfs -o size=64m none "$SPECSORT_DATA_DIR" && TMPDIR="$SPECSORT_DATA_DIR" exec "$@"'
ON_A_SMALL_DISK = ["unshare", "--map-root-user", "--mount", "sh", "-c", _MOUNT, "sh"]


def full_disk(site):
    with site.box("cramped", ON_A_SMALL_DISK) as box:
        ballast = Path(f"/proc/{box.process.pid}/root{box.folder}/ballast")
        with Load("full disk", [box], clients=8, pause=0.02) as load:
            load.wait_for_more()
            assert _long_upload(box) == 422
            _fill(ballast)
            load.wait_for_more(503, 40)
            assert _long_upload(box) == 503
            box.drain()
            ballast.unlink()
            figures = _recovery(load)
        box.drain()
    return figures | load.check(site.database_url)


def database_down(site):
    with Load("database down", [site.hub], clients=8, pause=0.02) as load:
        load.wait_for_more()
        site.postgres.stop()
        try:
            load.wait_for_more(503, 16)
            before = load.statuses[200]
            load.wait_for_more(503, 40)
            assert load.statuses[200] == before
            assert site.hub.http.get(f"{site.hub.url}/health").status_code == 503
        finally:
            site.postgres.start()
        figures = _recovery(load)
    return figures | load.check(site.database_url)


def _long_upload(box):
    """It holds no spectrum, but it goes through a temporary file before that shows."""
    return box.http.post("/models/fruit/classify", files={"file": bytes(4 * 2**20)}).status_code


def _fill(file):
    with file.open("wb", buffering=0) as stream:
        try:
            while True:
                stream.write(os.urandom(2**20))
        except OSError as error:
            assert error.errno == errno.ENOSPC


def _recovery(load):
    start = time.monotonic()
    load.wait_for_more()
    assert None not in load.statuses, "a request went unanswered"
    return {"replies of 503": load.statuses[503], "seconds to recover": round(time.monotonic() - start, 1)}
