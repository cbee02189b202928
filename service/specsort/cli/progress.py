"""A progress bar for the commands that take long."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from specsort.cli.output import err


@contextmanager
def progress_bar(start: str = "Starting") -> Iterator[Callable[[int, int, str], None]]:
    """Yields a `progress(done, total, what)` callback. The bar shows in a terminal only."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    with Progress(
        *columns, TimeElapsedColumn(), console=err, transient=True, disable=not err.is_terminal
    ) as bar:
        task = bar.add_task(start, total=None)
        yield lambda done, total, what: bar.update(task, completed=done, total=total, description=what)
