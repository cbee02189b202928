"""docs/performance.md: one table of figures, and each benchmark's method from its docstring."""

import ast
import importlib
import os
import platform
import re
from pathlib import Path

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "performance.md"
NAMES = sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py"))

INTRODUCTION = """# Performance

`python -m benchmarks` measures everything below and rewrites this page; `python -m benchmarks http readers`
renews only those rows. It runs on Linux, after `pip install -e ".[bench]"`.

A ratio is the peer's time over ours, both from the same run, with one BLAS thread. Trust the ratios more than
the times, which belong to one machine: {machine}.

| Benchmark | Work | specsort | Peer | Peer's time | Ratio | Note |
|---|---|--:|---|--:|--:|---|
"""


def measure(name, keep):
    """Print a benchmark's rows as they come, and with `keep` put them in the page."""
    rows = []
    for figure in importlib.import_module(f"benchmarks.bench_{name}").run():
        rows.append(_row(name, figure))
        print(rows[-1], flush=True)
    if keep:
        _write(name, rows)


def _write(renewed, new_rows):
    old = PAGE.read_text("utf-8").splitlines() if PAGE.exists() else []
    rows = {name: [row for row in old if row.startswith(f"| {_link(name)} |")] for name in NAMES}
    rows[renewed] = new_rows
    table = "".join(f"{row}\n" for its_own in rows.values() for row in its_own)
    methods = "".join(f"\n### {name}\n\n{_method(name)}\n" for name in NAMES if rows[name])
    PAGE.write_text(f"{INTRODUCTION.format(machine=_machine())}{table}\n## Methods\n{methods}", "utf-8")


def _row(name, figure):
    ratio = "" if figure.theirs is None else f"{figure.theirs / figure.ours:.1f}x"
    times = _duration(figure.ours), figure.peer, _duration(figure.theirs), ratio
    return f"| {' | '.join([_link(name), figure.work, *times, figure.note])} |"


def _link(name):
    return f"[{name}](#{name})"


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
