"""Which measurements are of standards. An instrument measures either those or a lot's sample, never both."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from specsort.errors import ConflictError
from specsort.lab.names import ExportName
from specsort.store import results, samples, sketches, standards
from specsort.store.arrivals import ArrivalRows
from specsort.store.columns import timestamp
from specsort.store.database import Connection, Row, writes

# A file with more spectra and no names is no measurement of one standard.
_MOST_UNNAMED = 20
# An export that is up to this late is dated by its arrival, as if its PC's clock were slow.
LATEST_EXPORT = timedelta(minutes=5)
_RECENT_SAMPLES = 20


def named(name: ExportName, ids: Iterable[str]) -> str | None:
    """The one of these sample ids that a measurement names. Its fullest reading counts."""
    known = {id_.casefold(): id_ for id_ in ids}
    return None if name.is_at_odds else next((known[each] for each in name.ids if each in known), None)


def require_no_turn(connection: Connection, instrument: str) -> None:
    if turn := standards.turn_at(connection, instrument):
        raise ConflictError(
            f"{turn.actor} is measuring standards on {instrument}. Stop that on its Standards page first."
        )


def require_no_sample(connection: Connection, instrument: str) -> None:
    if sample := samples.open_on(connection, instrument):
        raise ConflictError(f"{sample.row.sample} is still open on {instrument}; finish or cancel it first.")


def require_no_export_due(connection: Connection, instrument: str) -> None:
    """Before awaiting a measurement without a name, which a lot's late export would be taken for."""
    since = timestamp(datetime.now(UTC) - LATEST_EXPORT)
    for sample in samples.latest_on(connection, instrument, _RECENT_SAMPLES):
        if (
            sample.missing
            and (end := sample.last("cancelled") or sample.last("closed"))
            and end.created_at > since
        ):
            raise ConflictError(
                f"{sample.row.sample} has just ended short of a replicate, whose export may still come. "
                "Wait up to five minutes, or name each export after its standard."
            )


def require_no_replicate(connection: Connection, y: bytes) -> None:
    """Refuse values that count for a sample or a check, in whatever file they came."""
    for result in results.with_ids(connection, sketches.alike(connection, y)):
        require_uncounted(connection, result.get("sample_id"))


def require_uncounted(connection: Connection, sample_id: str | None) -> None:
    sample = samples.find(connection, id=sample_id) if sample_id else None
    if sample and sample.keeps_replicates:
        raise ConflictError(
            f"This measurement is a replicate of {sample.row.sample}, so it cannot be a standard's."
        )


def begin_turn(connection: Connection, draft: Row, instrument: str, standard: str | None, actor: str) -> str:
    """Have the instrument's next measurement count for a standard or, without one, all that name one."""
    require_no_sample(connection, instrument)
    end_turn(connection, instrument)
    turn = {"standardisation_id": draft.id, "instrument": instrument, "standard": standard, "actor": actor}
    return standards.add_turn(connection, ends_at=_deadline(), **turn)


@writes
def end_turn(connection: Connection, instrument: str, only: str | None = None) -> None:
    if (turn := standards.turn_at(connection, instrument)) and only in (None, turn.id):
        standards.end_turn(connection, turn.id, timestamp())


def take_upload(connection: Connection, rows: ArrivalRows) -> None:
    for spectrum in rows.spectra:
        require_no_replicate(connection, spectrum["y"])
    _mark(connection, rows, range(len(rows.results)))


def take(connection: Connection, rows: ArrivalRows, instrument: str, written_at: str | None) -> bool:
    """Note an arrival's standards. True if it was measured during a turn, and so is no lot's."""
    now = timestamp()
    if (turn := standards.turn_at(connection, instrument, written_at or now)) is None:
        return False
    draft = standards.get(connection, turn.standardisation_id)
    ids = [standard["sample"] for standard in draft.standards]
    found = {
        at: name for at in range(len(rows.results)) if (name := _standard(rows, at, turn, ids, written_at))
    }
    found = {at: name for at, name in found.items() if _is_free(connection, rows.spectra[at]["y"])}
    _mark(connection, rows, found)
    for at, name in found.items():
        rows.results[at]["sample"] = name
    if draft.state == "draft":
        new = [(name, rows.results[at]["spectrum_id"], rows.results[at]["id"]) for at, name in found.items()]
        standards.link(connection, draft.id, new)
    # One measurement at a time: the next one without a name may be of anything.
    if turn.standard in found.values():
        standards.end_turn(connection, turn.id, written_at or now)
    elif found and turn.ends_at > now:
        standards.end_turn(connection, turn.id, _deadline())
    return True


def may_be_late(connection: Connection, instrument: str, name: ExportName, written_at: str) -> bool:
    """Whether an export could be that of a standard which was awaited just before."""
    since = timestamp(datetime.fromisoformat(written_at) - LATEST_EXPORT)
    for turn in standards.turns_ended(connection, instrument, since, written_at):
        if named(
            name, (each["sample"] for each in standards.get(connection, turn.standardisation_id).standards)
        ):
            return True
        if name.is_stock and turn.standard:
            links = standards.links(connection, turn.standardisation_id)
            if not any(link.result_id and link.standard == turn.standard for link in links):
                return True
    return False


def _standard(rows: ArrivalRows, at: int, turn: Row, ids: list[str], written_at: str | None) -> str | None:
    given, in_beam = rows.results[at]["sample"] or "", turn.standard if turn.standard in ids else None
    if "object" in rows.results[at]:
        return in_beam
    if written_at is None:
        if given:
            return next((id_ for id_ in ids if id_.casefold() == given.casefold()), None)
        return in_beam if rows.arrival["actor"] in (None, turn.actor) else None
    embedded = given == rows.spectra[at]["metadata"].get("sample_id")
    name = ExportName(given, rows.arrival["file_name"] or "", embedded)
    return named(name, ids) or (in_beam if name.is_stock and len(rows.results) <= _MOST_UNNAMED else None)


def _is_free(connection: Connection, y: bytes) -> bool:
    try:
        require_no_replicate(connection, y)
    except ConflictError:
        return False
    return True


def _mark(connection: Connection, rows: ArrivalRows, places: Iterable[int]) -> None:
    marked = [(rows.results[at], rows.spectra[at]["y"]) for at in places]
    for result, _ in marked:
        result["standard"] = True
    sketches.note(connection, marked)


def _deadline() -> str:
    return timestamp(datetime.now(UTC) + samples.IDLE_LIMIT)
