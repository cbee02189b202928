"""`python -m benchmarks [NAME...]` prints a Markdown table for each `bench_NAME.py`."""

import importlib
import os
import sys
from pathlib import Path

from benchmarks.harness import Figure


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def row(figure: Figure) -> str:
    ratio = "" if figure.theirs is None else f"{figure.theirs / figure.ours:.1f}x"
    cells = figure.work, duration(figure.ours), figure.peer, duration(figure.theirs), ratio, figure.note
    return f"| {' | '.join(cells)} |"


def main() -> None:
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    known = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    for name in sys.argv[1:] or known:
        print(f"\n### {name}\n\n| Work | specsort | Peer | Peer's time | Ratio | Note |\n" + "|---" * 6 + "|")
        for figure in importlib.import_module(f"benchmarks.bench_{name}").run():
            print(row(figure), flush=True)


if __name__ == "__main__":
    main()
