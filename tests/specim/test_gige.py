import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

from specsort_drivers.specim.aravis import library
from specsort_models.errors import InstrumentError
from tests.specim.namespace import ISOLATED
from tests.support import missing


def test_gige_in_a_namespace_of_its_own(tmp_path):
    try:
        library()
    except InstrumentError:
        missing("Aravis 0.8")
    if not importlib.util.find_spec("viva_genicam"):
        missing("viva-genicam")
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
        missing("A way to make network namespaces (unshare, ip)")
    options = ["-q", "--durations=4", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'in'}"]
    command = [*ISOLATED, sys.executable, "-m", "pytest", *options, Path(__file__).with_name("gige_cases.py")]
    done = subprocess.run(command, env=os.environ | {"ONLY_LOOPBACK": "1"}, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    assert done.returncode == 0
