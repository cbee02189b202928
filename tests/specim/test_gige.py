"""GigE Vision uses a fixed port and broadcasts, so its tests run in a network namespace with only `lo`."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

from specsort_drivers.specim.aravis import library
from specsort_models.errors import InstrumentError
from tests.support import missing


def test_gige_in_a_namespace_of_its_own(tmp_path):
    try:
        library()
    except InstrumentError:
        missing("Aravis 0.8")
    if not importlib.util.find_spec("viva_genicam"):
        missing("viva-genicam")
    isolated = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    environment = os.environ | {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin", "ONLY_LOOPBACK": "1"}
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"], env=environment).returncode:
        missing("A way to make network namespaces (unshare, ip)")
    cases = Path(__file__).with_name("gige_cases.py")
    pytest = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        f"--basetemp={tmp_path / 'in'}",
        cases,
    ]
    done = subprocess.run([*isolated, *pytest], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
