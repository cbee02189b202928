"""Results as a table for people."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from rich.cells import cell_len

from specsort.cli.output import plain

_HEADINGS = ("Sample", "Verdict", "Label", "Nearest", "Confidence", "Reason")


def print_results(results: Sequence[Mapping[str, Any]]) -> None:
    """One line for each result, never wrapped or cut, so that it can be searched and piped."""
    rows = [_HEADINGS, *map(_cells, results)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        print("  ".join(cells).rstrip())
    if len(results) > 1:
        counts = Counter(result["verdict"] for result in results).most_common()
        print(f"\n{len(results)} spectra: {', '.join(f'{count} {verdict}' for verdict, count in counts)}.")
    if any(result["simulated"] for result in results):
        print("Simulated: the spectra or the model's training data were made by a simulator.")


def _cells(result: Mapping[str, Any]) -> tuple[str, ...]:
    confidence = "-" if result["confidence"] is None else f"{result['confidence']:.3f}"
    cells = (result[name] or "-" for name in ("sample", "verdict", "label", "nearest"))
    return tuple(
        plain(cell).plain.replace("\n", " ") for cell in (*cells, confidence, result["reason"] or "")
    )
