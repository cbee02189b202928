"""Results that take the place of earlier ones, and so are no new measurements."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import cast

from specsort.errors import ConflictError
from specsort.lab import checks, replicates
from specsort.lab.intake import Intake
from specsort.lab.names import ExportName
from specsort.records import Belonging, LabFields, Result
from specsort.roles import Role
from specsort.store import audit, results, samples, sketches
from specsort.store.arrivals import ArrivalRows
from specsort.store.columns import new_id, timestamp
from specsort.store.database import Connection, writes
from specsort.store.keys import Caller

_SERVICE = Caller("specsort", Role.MANAGER)
_NOT_CORRECTED = {*Belonging.__annotations__, "job"}
_COMPLETED = {*LabFields.__annotations__, "held"}


@writes
def correct_id(
    connection: Connection, earlier: Result, sample: str, file_name: str, actor: str = _SERVICE.name
) -> None:
    """Give the same answer again, under the id that its row now has. It stops counting for the old one."""
    ids, reason = ExportName(sample, file_name).ids, f"{file_name} now names it {sample}."
    instrument = earlier["instrument"] or ""
    counted = [
        each for each in results.of_spectra(connection, [earlier["spectrum_id"]]) if "sample_id" in each
    ]
    if any((each["sample"] or "").casefold() in ids for each in counted):
        return
    for each in counted:
        with suppress(ConflictError):  # a finished check stands, and a cancelled sample counts nothing
            replicates.detach(connection, each["sample_id"], each["id"], _SERVICE, reason)
    kept = {name: value for name, value in earlier.items() if name not in _NOT_CORRECTED}
    changed = {"id": new_id(), "created_at": timestamp(), "sample": sample, "corrects": earlier["id"]}
    if earlier.get("check") and (hold := checks.hold_on(connection, instrument)):
        kept |= {"held": True, "hold": hold}
    results.add(connection, [cast(Result, kept | changed)])
    audit.record(connection, actor, "sample id corrected", earlier["sample"] or sample, reason)
    if (named := samples.last_named(connection, instrument, ids)) and named.has_room:
        facts = {"result_id": changed["id"], "file_name": file_name, "corrects": earlier["id"]}
        named.add(connection, "skipped", named.row.actor, reason="It had another id at first.", **facts)


def completing(
    connection: Connection, rows: ArrivalRows, pieces: Sequence[Result], intake: Intake
) -> ArrivalRows:
    """The rows of a file whose first spectra have counted as pieces. Only the others are new measurements."""
    count, wholes = len(pieces), []
    for result, piece in zip(rows.results, pieces, strict=False):
        kept = {name: value for name, value in piece.items() if name in _COMPLETED}
        wholes.append(cast(Result, {**result, **kept, "corrects": piece["id"]}))
    sketches.note(connection, zip(wholes, (row["y"] for row in rows.spectra), strict=False))
    new = replace(rows, spectra=rows.spectra[count:], results=rows.results[count:])
    new = intake.admit(connection, new, set()) if new.results else new
    return replace(rows, spectra=rows.spectra[:count] + new.spectra, results=wholes + new.results)
