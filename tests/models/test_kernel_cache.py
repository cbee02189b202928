import os
import subprocess
import sys

SCRIPT = """
import os
os.access = lambda *_: {writable}  # root may write anywhere
import specsort_models, numba
print(numba.config.CACHE_DIR, os.path.isdir(numba.config.CACHE_DIR), sep="|")
"""


def cache_folder(writable):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-c", SCRIPT.format(writable=writable)]
    return subprocess.check_output(command, env=environment, text=True).strip().split("|")


def test_only_an_account_that_can_write_nowhere_gets_a_passing_folder():
    assert cache_folder(writable=True) == ["", "False"]
    folder, existed = cache_folder(writable=False)
    assert existed == "True" and not os.access(folder, os.F_OK)
