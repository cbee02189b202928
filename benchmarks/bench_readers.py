"""Each reader at the usual size and ten times it, beside the peer that reads that format, where one does.

Both start from the file's bytes. Ours also finds the layout, separator, encoding, units and classes, which
the peer is told. SPA, OPUS, JCAMP-DX and workbooks include the way to the worker process and back,
but not its start. Tables past 2 MB use up to four cores, and pandas one. The command line includes
start-up, on both sides.
"""

import csv
import io
import subprocess
import sys
import tempfile
from datetime import datetime
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
import openreadout
import pandas as pd
import scipy.io

from benchmarks.harness import Figure, side_by_side
from specsort_drivers.formats import read, read_bytes
from specsort_drivers.simulators import antaris, cary
from specsort_models.spectra import Spectra
from specsort_models.units import YUnit
from tests.formats import examples
from tests.nirscan.exports import gui_files
from tests.support import DATA

# The peak of this process alone: getrusage would count its parent's too.
PEAK_MEMORY = (
    "import sys; {}(sys.argv[1]); print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
)
OURS, PANDAS = "from specsort_drivers.formats import read; read", "import pandas; pandas.read_csv"


def run():
    for points in (1_800, 18_000):
        yield from exports(points)
    yield from nirscan_files()
    if (opus := DATA / "ftir" / "opus" / "file.0").exists():
        yield compare("OPUS, 4,927 points", opus.read_bytes(), "openreadout", with_openreadout)
    for spectra in (100, 1_000):
        yield from tables(spectra)
        yield from folder(spectra)
    yield from large_tables()


def compare(work, data, peer="", peer_reader=None, rounds=5):
    contenders = {"ours": partial(read_bytes, data, "file")}
    if peer_reader:
        contenders[peer] = lambda: peer_reader(io.BytesIO(data))
    seconds = side_by_side(contenders, rounds)
    return Figure(f"read {work}", seconds["ours"], peer, seconds.get(peer))


def with_openreadout(file):
    """Only SPC needs its extension to be recognised."""
    with openreadout.File(file.getvalue(), name="file.spc") as opened:
        return opened.trace_axis(0), opened.read_trace(0)


def values(spectra, points):
    return 650 + 1.8637 * np.arange(points), np.random.default_rng(0).uniform(0, 1, (spectra, points)).round(
        6
    )


def exports(points):
    x, y = values(1, points)
    one, size = Spectra(x, y, samples="s"), f"{points:,} points"
    yield compare(f"A2R, {size}", cary.a2r(one, datetime.fromisoformat("2024-01-01")))
    yield compare(f"ASP, {size}", cary.asp(one, 4, "."), "numpy.loadtxt", np.loadtxt)
    yield compare(f"SPC, {size}", cary.spc(one, 4, "s"), "openreadout", with_openreadout)
    yield compare(f"SPA, {size}", antaris.spa(y[0], YUnit.SINGLE_BEAM, "s"), "openreadout", with_openreadout)
    yield compare(f"JCAMP-DX, {size}", examples.jcamp(x, y[0]), "openreadout", with_openreadout)
    pair, pandas = antaris.csv(x, y[0]), partial(pd.read_csv, header=None)
    yield compare(f"two-column CSV like the last, {size}", pair, "pandas", pandas)
    # Each has another axis than the one before it, so its layout is searched.
    pairs = cycle([pair, antaris.csv(x + 1, y[0])])
    seconds = side_by_side(
        {"ours": lambda: read_bytes(next(pairs), "file"), "pandas": lambda: pandas(io.BytesIO(pair))}
    )
    yield Figure(f"read two-column CSV, {size}", seconds["ours"], "pandas", seconds["pandas"])


def nirscan_files():
    """A scan has one usual size, which the device bounds."""
    files = gui_files("scan")
    yield compare("NIRscan DAT, 228 points", files["scan.dat"])
    yield compare("NIRscan CSV, 228 points", files["scan.csv"], "pandas", partial(pd.read_csv, skiprows=6))


def frame(spectra, points):
    x, y = values(spectra, points)
    names = {
        "sample": [f"s{row // 3}" for row in range(spectra)],
        "label": np.resize(list("aaabbb"), spectra),
    }
    return pd.concat([pd.DataFrame(names), pd.DataFrame(y, columns=x.round(4))], axis=1)


def tables(spectra):
    table, size = frame(spectra, 1000), f"{spectra:,} x 1,000"
    german = {"sep": ";", "decimal": ","}
    yield compare(f"CSV in rows, {size}", table.to_csv(index=False).encode(), "pandas", pd.read_csv)
    in_columns = table.T.to_csv(header=False).encode()
    yield compare(f"CSV in columns, {size}", in_columns, "pandas", partial(pd.read_csv, header=1))
    with_commas = table.to_csv(index=False, **german).encode()
    yield compare(f"CSV with decimal commas, {size}", with_commas, "pandas", partial(pd.read_csv, **german))
    x, y = values(spectra, 700)
    yield compare(
        f"MAT, {spectra:,} x 700", examples.mat(x=x, y=y), "scipy.io.loadmat", scipy.io.loadmat, rounds=2
    )
    scipy.io.savemat(plain := io.BytesIO(), {"x": x, "y": y})
    yield compare(
        f"MAT, uncompressed, {spectra:,} x 700", plain.getvalue(), "scipy.io.loadmat", scipy.io.loadmat
    )
    narrow = frame(spectra, 228)
    rows = [list(narrow), *narrow.to_numpy().tolist()]
    calamine = partial(pd.read_excel, engine="calamine")
    for kind, data in {"XLSX": examples.xlsx(data=rows), "XLS": examples.xls(rows)}.items():
        yield compare(f"{kind}, {spectra:,} x 228", data, "pandas with calamine", calamine, rounds=2)


def folder(files):
    x, y = values(files, 1557)
    with tempfile.TemporaryDirectory() as root:
        paths = [Path(root, "ab"[row % 2], f"{row}.csv") for row in range(files)]
        for path, row in zip(paths, y, strict=True):
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(antaris.csv(x, row))
        seconds = side_by_side(
            {
                "ours": lambda: read(root),
                "pandas": lambda: [pd.read_csv(path, header=None) for path in paths],
            },
            2,
        )
        work = f"a folder of {files:,} CSV exports"
        yield Figure(f"read {work}", seconds["ours"], "pandas", seconds["pandas"])
        if files >= 1000:
            yield command_line(work, root, "[read_csv(path, header=None) for path in glob(argv[1] + '/*/*')]")


def command_line(work, path, pandas):
    script = f"from glob import glob; from sys import argv; from pandas import read_csv; {pandas}"
    start = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    seconds = side_by_side(
        {
            "ours": partial(start, [sys.executable, "-m", "specsort", "inspect", path]),
            "pandas": partial(start, [sys.executable, "-c", script, path]),
        },
        2,
    )
    return Figure(f"`specsort inspect`, {work}", seconds["ours"], "a pandas script", seconds["pandas"])


def large_tables():
    """Each is 250 different spectra, forty times over."""
    table = frame(250, 2000)
    german, named = {"sep": ";", "decimal": ","}, table.assign(label=table["label"] + ", séché", note="ok")
    named.iloc[:, 700] = np.nan
    ways = {
        "": (table, {}, {}),
        ", semicolons and decimal commas": (table, german, german),
        ", all quoted, with accents and gaps": (named, {"quoting": csv.QUOTE_ALL}, {}),
    }
    for way, (content, writing, reading) in ways.items():
        header, *rows = content.to_csv(index=False, **writing).encode().splitlines(keepends=True)
        yield from large_table(f"in rows{way}", [header, *rows * 40], reading, with_memory=not way)
    lines = (line.partition(b",") for line in table.T.to_csv(header=False).encode().splitlines())
    in_columns = [key + (comma + rest) * 40 + b"\n" for key, comma, rest in lines]
    yield from large_table("in columns", in_columns, {"skiprows": 2, "header": None})


def large_table(way, lines, reading, with_memory=False):
    note = ""
    with tempfile.TemporaryDirectory() as root:
        path = Path(root, "large.csv")
        path.write_bytes(b"".join(lines))
        seconds = side_by_side(
            {"ours": lambda: read(path), "pandas": lambda: pd.read_csv(path, **reading)}, 3
        )
        if with_memory:
            peaks = [
                int(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY.format(call), path])) // 1000
                for call in (OURS, PANDAS)
            ]
            note = "peak memory {} MB, pandas {} MB; the values take 160 MB".format(*peaks)
            yield command_line("CSV, 10,000 x 2,000", path, "read_csv(argv[1])")
    yield Figure(f"read CSV, 10,000 x 2,000 {way}", seconds["ours"], "pandas", seconds["pandas"], note)
