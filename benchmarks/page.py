"""The figures: the main ones in docs/performance.md, and the rest with each method in results.md."""

import ast
import importlib
import os
import platform
import re
from pathlib import Path

HERE = Path(__file__).parent
PAGE, RESULTS = HERE.parent / "docs" / "performance.md", HERE / "results.md"
NAMES = sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py"))

# What the main figures' rows hold, in the order of the page.
MAIN = [
    "[classify].*One spectrum of 971 points, `auto`",
    "[classify].*20,000 spectra of 971 points, `auto`",
    "[http].*32 clients, SQLite.*tuned",
    "[http].* 1 client",
    "[http].*100 spectra.*npy",
    "[camera].*A line, auto",
    "[ejector].*",
    "[training].*`auto` on 1,600",
    "[training].*`pca-lda` on 1,600",
    "[readers].*folder of 1,000",
    "[commands].*`classify`, one spectrum",
    "[history].*SQLite, history page",
]
HEADINGS = """| Benchmark | Work | specsort | Peer | Peer's time | Ratio | Note |
|---|---|--:|---|--:|--:|---|
"""
MAIN_PAGE = """# Performance

A ratio is the peer's time over ours, both from the same run, with one BLAS thread. Under 1x the peer is
faster. Trust the ratios more than the times, which belong to one machine: {machine}.

{table}
Each link leads to the method, and [the other figures](../benchmarks/results.md) stand beside it.
`python -m benchmarks` measures them all and rewrites both pages; `python -m benchmarks http readers` renews
only those. It runs on Linux, after `pip install -e ".[bench]"`.
"""
RESULTS_PAGE = """# Benchmark results

The main figures, the machine and the command are in [Performance](../docs/performance.md).

{table}
## Methods
{methods}"""


def measure(name, keep):
    """Print a benchmark's rows as they come, and with `keep` put them in the page."""
    rows = []
    for figure in importlib.import_module(f"benchmarks.bench_{name}").run():
        rows.append(_row(name, figure))
        print(rows[-1], flush=True)
    if keep:
        _write(name, rows)


def _write(renewed, new_rows):
    old = [row for page in (PAGE, RESULTS) for row in page.read_text("utf-8").splitlines()]
    rows = {name: [row for row in old if row.startswith(f"| [{name}](")] for name in NAMES}
    rows[renewed] = new_rows
    every = [row for its_own in rows.values() for row in its_own]
    found = (next((row for row in every if re.search(each.replace("[", r"\["), row)), None) for each in MAIN)
    main = list(filter(None, found))
    methods = "".join(f"\n### {name}\n\n{_method(name)}\n" for name in NAMES if rows[name])
    PAGE.write_text(
        MAIN_PAGE.format(machine=_machine(), table=_table(main, "../benchmarks/results.md")), "utf-8"
    )
    rest = _table([row for row in every if row not in main], "")
    RESULTS.write_text(RESULTS_PAGE.format(table=rest, methods=methods), "utf-8")


def _table(rows, methods_page):
    return HEADINGS + "".join(
        re.sub(r"\]\([^#]*#", f"]({methods_page}#", row, count=1) + "\n" for row in rows
    )


def _row(name, figure):
    ratio = "" if figure.theirs is None else f"{figure.theirs / figure.ours:.1f}x"
    times = _duration(figure.ours), figure.peer, _duration(figure.theirs), ratio
    return " | ".join([f"| [{name}](#{name})", figure.work, *times, figure.note]) + " |"


def _duration(seconds):
    if seconds is None:
        return ""
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def _method(name):
    return ast.get_docstring(ast.parse((HERE / f"bench_{name}.py").read_text("utf-8")))


def _machine():
    named = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    processor = named[1] if named else platform.machine()
    return f"{os.cpu_count()} cores of {processor}, Python {platform.python_version()}"
