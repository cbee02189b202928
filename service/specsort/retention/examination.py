"""What `specsort doctor` says of the archive folder and the rule."""

from collections.abc import Iterator
from contextlib import closing

from specsort.findings import Finding
from specsort.retention.rule import Rule, require_means, usable_folder
from specsort.retention.runner import problem_of
from specsort.settings import Settings
from specsort.store import retention
from specsort.store.database import Database
from specsort.store.schema import is_current


def examine_retention(settings: Settings) -> Iterator[Finding]:
    """Nothing, where there is neither a folder nor a rule."""
    if settings.archives:
        yield Finding("ok", f"The archive folder {usable_folder(settings)} can be written.")
    with closing(Database(settings.database)) as database:
        row = retention.get(database) if is_current(database) else None
    if row and (rule := Rule(**row.rule)).cutoffs():
        require_means(rule, settings)
        if problem := problem_of(row):
            yield Finding("warning", f"The rule's last run did not finish. {problem}")
