"""Load on a server, from wrk in a second process."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path


def pin(pid, core):
    """Keep every thread of a process, and those that it starts later, on one of our cores."""
    cores = sorted(os.sched_getaffinity(0))
    for thread in Path(f"/proc/{pid}/task").iterdir():
        os.sched_setaffinity(int(thread.name), {cores[core]})


def requests_per_second(url, body, *, key="", clients=32, seconds=4):
    """Successful JSON POSTs a second, and how many there were."""
    if not shutil.which("wrk"):
        raise SystemExit("This benchmark needs the program wrk.")
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(f'wrk.method = "POST"\nwrk.body = [=[{body}]=]\n')
        script.flush()
        headers = ["-H", "Content-Type: application/json", "-H", f"Authorization: Bearer {key}"]
        command = [
            "wrk",
            "-t1",
            f"-c{clients}",
            f"-d{seconds}s",
            "--timeout=30s",
            "-s",
            script.name,
            *headers,
            url,
        ]
        last_core = str(max(os.sched_getaffinity(0)))
        report = subprocess.check_output(["taskset", "-c", last_core, *command], text=True)
    if "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(report)
    return float(re.search(r"Requests/sec:\s*(\S+)", report)[1]), int(
        re.search(r"(\d+) requests in", report)[1]
    )
