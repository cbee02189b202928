"""Seeded damage, and a cap on what it may cost."""

import io
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from tests.robustness.effort import EFFORT

SPLINTERS = [
    *(
        b"\xff\xff\xff\x7f",
        b"\0\0\0\0",
        b"\xff" * 8,
        b"\0\0\0\0\0\0\xf0\x7f",
        b"\0",
        b"\x01",
        b"\xed\xa0\x80",
    ),
    *(bytes([byte]) for byte in b'\n ,;"-{}[]=#\r\t'),
    *(b"1e999", b"nan", b"0", b"9" * 30, b"9" * 5000, "\u0663\u00b2".encode()),
]


def mutants(data, count):
    """Copies with a few bytes changed, added, dropped or repeated, most often in the header."""
    random = np.random.default_rng(len(data))
    for _ in range(count * EFFORT):
        changed = bytearray(data)
        for _ in range(random.integers(1, 5)):
            at = random.integers(min(len(changed), random.choice([40, 300, 700, len(changed)])) + 1)
            splinter = SPLINTERS[random.integers(len(SPLINTERS))]
            new = [splinter, splinter, random.bytes(1), data[random.integers(len(data)) :][:40]][
                random.integers(4)
            ]
            changed[at : at + random.choice([0, len(new), len(new), len(new), 30])] = new
        yield bytes(changed)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return file.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


_UNDER_A_CAP = """
import pathlib, pkgutil, resource, sys
from specsort_models.errors import DataError
function = pkgutil.resolve_name(sys.argv[1])
held = int(open("/proc/self/status").read().split("VmData:")[1].split()[0]) << 10
resource.setrlimit(resource.RLIMIT_DATA, (held + (300 << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for name in sys.argv[2:]:
    try:
        function(pathlib.Path(name))
    except DataError:
        print(name, flush=True)
"""


def assert_refused_under_a_cap(function, folder, files):
    """In a process that may take 300 MB more than its imports, and 20 seconds for them all."""
    if sys.platform != "linux":
        pytest.skip("the caps are Linux's")
    for name, make in files.items():
        (folder / name).write_bytes(make())
    command = [sys.executable, "-c", _UNDER_A_CAP, function, *files]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert run.stdout.splitlines() == list(files), run.stderr
