"""What the host adds to a NIRscan's own scan time.

The scans come from a simulator that answers at once, through the production transports, so a real cable's
time is not included. No peer decodes scans without the vendor's library.
"""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.harness import Figure, side_by_side
from specsort_drivers.formats import read_bytes
from specsort_drivers.nirscan import Settings, connect, find_transports, measure
from specsort_drivers.nirscan.configuration import Configuration, Section
from specsort_drivers.nirscan.patterns import lay_out
from specsort_drivers.nirscan.transports import libusb
from specsort_drivers.simulators.nirscan import Firmware, UsbBackend
from specsort_drivers.simulators.nirscan.uart import PseudoTerminal
from tests.nirscan.exports import gui_files
from tests.serving import running

# The shortest time that TI's GUI recorded for the factory configurations, in the real files.
SCAN_SECONDS = 2.444
INSTANT = 1e9


def share(work, seconds):
    return Figure(work, seconds, note=f"{seconds / SCAN_SECONDS:.3%} of a {SCAN_SECONDS} s scan")


def best(work, rounds=7):
    return side_by_side({"ours": work}, rounds)["ours"]


def decoding():
    optics = Firmware().optics
    slew = tuple(Section(start=start, end=start + 159, points=124) for start in range(900, 1700, 160))
    for name, sections in {
        "Column, 228 points": (Section(),),
        "Hadamard, 228 points": (Section("hadamard"),),
        "slew of five sections, 620 points": slew,
    }.items():
        dat = optics.blob(optics.expose(Configuration("", sections), 6, None)) + optics.factory_reference

        def decode(dat=dat):
            lay_out.cache_clear()
            read_bytes(dat, "scan.dat")

        seconds = best(decode)
        assert seconds < 0.01 * SCAN_SECONDS, "decoding must take under 1% of a scan"
        yield share(f"Decode a .dat to absorbance, nothing cached: {name}", seconds)


def reading_csv():
    csv = gui_files("scan")["scan.csv"]
    times = side_by_side(
        {
            "ours": lambda: read_bytes(csv, "scan.csv"),
            "theirs": lambda: pd.read_csv(io.BytesIO(csv), skiprows=6),
        }
    )
    yield Figure("Read a GUI's CSV", times["ours"], "pandas, told the header's length", times["theirs"])


def scanning(folder):
    with connect(libusb.find(UsbBackend(Firmware(speed=INSTANT)))) as device:
        yield share("Scan an instant simulator over USB, Python", best(lambda: measure(device)))
        routine = Settings(points=400, scans=3)
        yield Figure("The same, three scans of 400 points", best(lambda: measure(device, routine)))
    with PseudoTerminal(Firmware(speed=INSTANT), folder / "tty") as terminal:
        port = str(terminal.port)
        with connect(find_transports(port)) as device:
            yield share("Scan it over a pseudo-terminal, Python", best(lambda: measure(device)))
        with running(folder / "data", instruments={"nano": {"kind": "nirscan", "port": port}}) as api:
            seconds = best(lambda: api.http.post("/instruments/nano/scans").raise_for_status())
            yield share("Scan it and store the spectrum, HTTP", seconds)
        command = [sys.executable, "-m", "specsort", "scan", "--port", port]
        seconds = best(lambda: subprocess.run(command, check=True, capture_output=True), rounds=3)
        yield Figure("`specsort scan` on it, with start-up", seconds)


def run():
    yield from decoding()
    yield from reading_csv()
    with tempfile.TemporaryDirectory() as folder:
        yield from scanning(Path(folder))
