"""Results as a table for people, and as a CSV file."""

import csv
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.cells import cell_len

from specsort.cli.output import plain
from specsort.spreadsheets import as_cells
from specsort_models.amounts import written

_FIRST_COLUMNS = ("file", "sample", "verdict", "label")


def print_results(results: Sequence[Mapping[str, Any]], has_classes: bool = True) -> None:
    """One line for each result, never wrapped or cut, so that it can be searched and piped."""
    rows = [_cells(result, has_classes) for result in results]
    _print_rows([list(rows[0]), *(list(row.values()) for row in rows)])
    if len(results) > 1:
        counts = Counter(result["verdict"] for result in results).most_common()
        print(f"\n{len(results)} spectra: {', '.join(f'{count} {verdict}' for verdict, count in counts)}.")
    if any(result["simulated"] for result in results):
        print("Simulated: the spectra or the model's training data were made by a simulator.")


def print_claims(results: Sequence[Mapping[str, Any]]) -> None:
    """From one result of each sample."""
    print()
    fields = ("sample", "claimed", "conformance", "conformance_reason")
    rows = [[result[field] for field in fields] for result in results]
    _print_rows([("Sample", "Claimed", "Verdict", "Reason"), *rows])


def write_csv(path: Path, results: Sequence[Mapping[str, Any]], classes: Sequence[str]) -> None:
    from specsort_models.results import as_columns

    rows = [as_columns(result, classes) for result in results]
    headings = list(dict.fromkeys([*_FIRST_COLUMNS, *(heading for row in rows for heading in row)]))
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(map(as_cells, [headings, *(map(row.get, headings) for row in rows)]))


def is_results_csv(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline(100).startswith(",".join(_FIRST_COLUMNS))


def _print_rows(table: Sequence[Sequence[str]]) -> None:
    rows = [[plain(cell).plain.replace("\n", " ") for cell in row] for row in table]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        print("  ".join(cells).rstrip())


def _cells(result: Mapping[str, Any], has_classes: bool) -> dict[str, str]:
    names = ("sample", "verdict", "label", "nearest") if has_classes else ("sample", "verdict")
    cells = {name.title(): result[name] or "-" for name in names}
    if has_classes:
        cells["Confidence"] = "-" if result["confidence"] is None else f"{result['confidence']:.3f}"
    cells |= {f"{name} (95%)": written(amount) for name, amount in result.get("quantities", {}).items()}
    return cells | {"Reason": result["reason"] or ""}
