"""Accepting a standardisation, and undoing it."""

from specsort.errors import ConflictError
from specsort.lab import standards as bench
from specsort.standards import drafts
from specsort.standards.effect import digest
from specsort.standards.judges import record
from specsort.standards.material import material, share_fitting
from specsort.store import audit, standards
from specsort.store.columns import timestamp
from specsort.store.database import Connection, Database, Row, writes
from specsort.store.models import ModelVersion

# In the audit trail, from which a hub knows what its boxes have in force.
ACCEPTED, UNDONE = "instrument standardised", "standardisation undone"
_CHANGED = "The standards or the model have changed since. Look at the effect again."


def accept(
    database: Database,
    draft_id: str,
    instrument: str,
    version: ModelVersion,
    actor: str,
    reason: str,
    seen: str | None,
) -> None:
    """`seen` is the digest of the moved file whose effect the actor saw. A repeat changes nothing."""
    if standards.get(database, draft_id).state == "accepted":
        return
    draft, links = drafts.get(database, draft_id), standards.links(database, draft_id)
    found = material(database, draft)
    moved = found.move(version.model)
    if seen not in (None, sha256 := digest(moved)):
        raise ConflictError(_CHANGED)
    fitting = share_fitting(version.model, found.original) if found.original else None
    with database.write() as connection:
        if (now := standards.get(connection, draft_id)).state == "accepted":
            return
        if (now, standards.links(connection, draft_id)) != (draft, links):
            raise ConflictError(_CHANGED)
        # Its replicates would be judged in two ways.
        bench.require_no_sample(connection, instrument)
        bench.end_turn(connection, instrument)
        accepted = _signed(actor, reason) | {"originals_fitting": fitting}
        rank = standards.next_rank(connection)
        standards.change(connection, draft_id, state="accepted", accepted=accepted, rank=rank)
        move = record(connection, draft, version, moved, actor)
        facts = {"model": version.name, "version": move.version, "sha256": sha256, "paired": draft.paired}
        facts |= {
            "standards": sorted({link.standard for link in links if link.result_id}),
            "standardisation": draft_id,
        }
        audit.record(connection, actor, ACCEPTED, instrument, reason, **facts)


@writes
def undo(connection: Connection, standardisation_id: str, instrument: str, actor: str, reason: str) -> None:
    """The one accepted before it, if any, is in force again. A repeat changes nothing."""
    if standards.get(connection, standardisation_id).state == "undone":
        return
    accepted: list[Row] = standards.of_instrument(connection, instrument, "accepted")
    if not accepted or accepted[-1].id != standardisation_id:
        raise ConflictError(f"That standardisation is not the one in force on {instrument}.")
    bench.require_no_sample(connection, instrument)
    standards.change(connection, standardisation_id, state="undone", undone=_signed(actor, reason))
    facts = {"standardisation": standardisation_id, "earlier_standards_apply": len(accepted) > 1}
    audit.record(connection, actor, UNDONE, instrument, reason, **facts)


def _signed(actor: str, reason: str) -> dict[str, object]:
    return {"at": timestamp(), "by": actor, "reason": reason}
