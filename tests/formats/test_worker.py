"""The process that runs the compiled parsers."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from specsort_drivers.formats import read_bytes, unpackers, worker
from specsort_models.errors import LimitError, ReadError
from tests.formats import examples
from tests.formats.examples import ROWS, SPA, X, Y

FILES = [examples.jcamp(), SPA, examples.mat(x=X, y=Y), examples.xlsx(data=ROWS), examples.perkin_elmer()]
# The real script, with a parser that aborts or hangs on request.
FAULTY = f"""
import os, runpy, time
script = runpy.run_path({unpackers.__file__!r})["_serve"].__globals__
real = script["traces"]
def traces(data, **arguments):
    if b"abort" in data: os.abort()
    if b"hang" in data: time.sleep(60)
    return real(data, **arguments)
script["traces"] = traces
script["_serve"]()
"""


def first_value(data=FILES[0]):
    return read_bytes(data, "f")[0].y[0, 0]


@pytest.fixture
def faulty(tmp_path, monkeypatch):
    (script := tmp_path / "faulty.py").write_text(FAULTY)
    monkeypatch.setattr(unpackers, "__file__", str(script))
    worker._shared.stop()
    yield lambda fault: first_value(FILES[0].replace("Thé".encode(), fault))
    worker._shared.stop()


def test_one_process_serves_every_format_and_survives_a_damaged_file():
    first_value()
    process = worker._shared.process
    with pytest.raises(ReadError, match="damaged"):
        first_value(FILES[2][:-9] + bytes(9))
    assert [first_value(data) for data in FILES] == [Y[0, 0], 0, Y[0, 0], Y[0, 0], Y[0, 0]]
    assert worker._shared.process is process


def test_the_caller_loads_no_parser_and_leaves_no_process(tmp_path):
    for at, data in enumerate(FILES):
        (tmp_path / str(at)).write_bytes(data)
    script = (
        "import sys; from specsort_drivers.formats import read_all, worker; read_all(sys.argv[1]); "
        "print(worker._shared.process.pid, *sys.modules)"
    )
    done = subprocess.run([sys.executable, "-Werror", "-c", script, tmp_path], capture_output=True, text=True)
    pid, *modules = done.stdout.split()
    assert not ({"scipy", "openreadout", "python_calamine"} & set(modules) or done.stderr)
    if sys.platform != "win32":
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid), 0)


def test_a_process_that_was_killed_costs_no_file():
    first_value()
    worker._shared.process.kill()
    assert first_value() == Y[0, 0]


def test_a_crash_refuses_that_file_alone(faulty):
    first_value()
    with pytest.raises(ReadError, match="parser crashed"):
        faulty(b"abort")
    assert first_value() == Y[0, 0]


def test_a_hang_is_ended_and_holds_up_no_other_file(faulty, monkeypatch):
    monkeypatch.setattr(worker, "_PATIENCE_SECONDS", 0.01)
    with ThreadPoolExecutor(1) as pool:
        with monkeypatch.context() as patch:
            patch.setattr(worker, "_SECONDS", 0.3)
            with pytest.raises(LimitError, match=r"0\.3 seconds"):
                faulty(b"hang")
        hung = pool.submit(faulty, b"hang")
        while worker._shared.process is None:
            time.sleep(0.01)
        assert first_value() == Y[0, 0]
        assert not hung.done()
        worker._shared.process.kill()
        assert isinstance(hung.exception(), ReadError)


def test_an_interrupted_call_does_not_answer_the_next(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(unpackers, "receive", lambda _: signal.default_int_handler(signal.SIGINT, None))
        first_value(SPA)
    assert first_value() == Y[0, 0]


def test_threads_get_their_own_spectra():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(first_value, (examples.jcamp(y=Y[0] * 0 + n) for n in range(60)))) == [
            *range(60)
        ]


@pytest.mark.skipif(sys.platform == "win32", reason="no fork")
def test_forked_processes_get_their_own_spectra():
    script = (
        "import multiprocessing; from tests.formats.test_worker import *; first_value(); "
        "files = [examples.jcamp(y=Y[0] * 0 + n) for n in range(40)]; "
        "pool = multiprocessing.get_context('fork').Pool(2); "
        "assert pool.map(first_value, files) == [*range(40)]; first_value()"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=__file__.rpartition("tests")[0])
