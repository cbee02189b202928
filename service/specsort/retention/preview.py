"""What a rule would move if it ran now."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from pydantic import BaseModel, Field

from specsort.errors import ConflictError
from specsort.retention import recordings
from specsort.retention.rule import COST_OF_DROPPING, Rule, require_means
from specsort.settings import Settings
from specsort.store import ageing, archives, outbox
from specsort.store.database import Connection, Database, reads
from specsort.store.protection import Confirmed, OpenSamples, Protection, Reason
from specsort.store.streams import RESULTS


class Leaving(BaseModel):
    count: int = 0
    bytes: int = Field(default=0, description="Before compression.")
    oldest: str | None = None
    newest: str | None = None
    staying: dict[Reason, int] = Field(
        default={}, description="Those that are old enough, and why they stay."
    )


class Preview(BaseModel):
    originals: Leaving = Leaving()
    spectra: Leaving = Leaving()
    recordings: Leaving = Leaving()
    warnings: list[str] = []
    problem: str | None = Field(default=None, description="Why this rule cannot be set.")


class _Tally(NamedTuple):
    reason: Reason | None
    number: int
    size: int
    oldest: str
    newest: str


def preview(database: Database, settings: Settings, rule: Rule, confirmed: Confirmed | None) -> Preview:
    shown, cutoffs = Preview(), rule.cutoffs()
    with database.read() as connection:
        protect = partial(Protection, connection, confirmed or Confirmed(0), OpenSamples(connection))
        protection = protect(dropping=rule.drop)
        if cutoff := cutoffs.get("originals"):
            shown.originals = _leaving(
                map(_Tally._make, ageing.tally_originals(connection, protection, cutoff))
            )
        if cutoff := cutoffs.get("spectra"):
            found = ageing.tally_spectra(connection, protection, cutoff, cutoffs.get("originals", ""))
            shown.spectra = _leaving(map(_Tally._make, found))
        if cutoff := cutoffs.get("recordings"):
            shown.recordings = _leaving(_recordings(connection, settings, protect(dropping=False), cutoff))
    if any(map(rule.drops, cutoffs)):
        shown.warnings.append(COST_OF_DROPPING)
    if rule.needs_folder:
        shown.warnings.append(
            "Backups no longer hold what is archived. Keep a second copy of the archive folder."
        )
    if cutoffs and (wait := wait_for_hub(database, rule, confirmed)):
        shown.warnings.append(wait)
    try:
        require_means(rule, settings)
    except ConflictError as error:
        shown.problem = str(error)
    return shown


@reads
def wait_for_hub(connection: Connection, rule: Rule, confirmed: Confirmed | None) -> str | None:
    """What a box needs of its hub before all that is old can leave."""
    if confirmed is None:
        return "The hub has not confirmed what it holds, so everything counts as unsent until it does."
    since = outbox.time_after(connection, RESULTS, confirmed.backed_up.through)
    if since and any(since < cutoff for kind, cutoff in rule.cutoffs().items() if rule.drops(kind)):
        return f"What came from {since[:10]} on stays until `specsort backup` has saved it on the hub."
    return None


def _recordings(
    connection: Connection, settings: Settings, protection: Protection, cutoff: str
) -> Iterator[_Tally]:
    for row in ageing.old_recordings(connection, cutoff):
        files = recordings.files_of(settings.data_dir, row)
        if files and not archives.recordings_away(connection, [row.id]):
            reason = protection.of_capture(connection, row.id, row.next_id)
            yield _Tally(
                reason, 1, sum(file.stat().st_size for file in files), row.created_at, row.created_at
            )


def _leaving(tallies: Iterable[_Tally]) -> Leaving:
    staying, free = Counter[Reason](), []
    for tally in tallies:
        if tally.reason:
            staying[tally.reason] += tally.number
        else:
            free.append(tally)
    return Leaving(
        count=sum(tally.number for tally in free),
        bytes=sum(tally.size for tally in free),
        oldest=min((tally.oldest for tally in free), default=None),
        newest=max((tally.newest for tally in free), default=None),
        staying=staying,
    )
