import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from specsort.archive_files import Entry

_COLUMNS = ("created_at", "instrument", "sample", "file_name")


def command(
    paths: Annotated[list[Path], typer.Argument(help="Archive files, or folders of them.", exists=True)],
    list_: Annotated[bool, typer.Option("--list", help="Print what they hold, as CSV.")] = False,
) -> None:
    """Check every byte of archive files that a retention rule made. It needs no service or database."""
    import csv

    from specsort import archive_files
    from specsort.cli.output import complain
    from specsort.errors import ArchiveError
    from specsort.spreadsheets import as_cells

    files = [file for path in paths for file in (sorted(path.glob("*.zip")) if path.is_dir() else [path])]
    if not files:
        raise ArchiveError(f"There is no archive file in {paths[0]}.")
    table, failed = csv.writer(sys.stdout, lineterminator="\n"), False
    if list_:
        table.writerow(["archive", "member", *_COLUMNS, "bytes", "sha256"])
    for file in files:
        try:
            entries = archive_files.check(file)
        except ArchiveError as error:
            complain(error)
            failed = True
            continue
        if list_:
            table.writerows(
                as_cells([file.name, each.member, *map(each.facts.get, _COLUMNS), each.size, each.sha256])
                for each in entries
            )
        else:
            print(f"{file.name} is whole: {_summary(entries)}.")
    raise typer.Exit(int(failed))


def _summary(entries: list["Entry"]) -> str:
    held = [entry for entry in entries if entry.kind != "axes"]
    counts = Counter(kind for kind, _ in {(entry.kind, entry.id) for entry in held})
    days = sorted(entry.facts["created_at"][:10] for entry in held)
    return (
        ", ".join(f"{kind}: {count:,}" for kind, count in counts.items()) + f", from {days[0]} to {days[-1]}"
    )
