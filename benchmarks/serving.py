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


def requests_per_second(url, body, *, key="", clients=32, seconds=4, media_type="application/json"):
    """Successful POSTs a second, and how many there were. The body is text or bytes."""
    if not shutil.which("wrk"):
        raise SystemExit("This benchmark needs the program wrk.")
    with tempfile.TemporaryDirectory() as folder:
        script, sent = Path(folder, "post.lua"), Path(folder, "body")
        sent.write_bytes(body if isinstance(body, bytes) else body.encode())
        script.write_text(f'wrk.method = "POST"\nwrk.body = io.open([=[{sent}]=], "rb"):read("*a")\n')
        headers = ["-H", f"Content-Type: {media_type}", "-H", f"Authorization: Bearer {key}"]
        command = [
            "wrk",
            "-t1",
            f"-c{clients}",
            f"-d{seconds}s",
            "--timeout=30s",
            "-s",
            script,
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
