"""Find the originals, spectra and recordings that are old enough to leave, and take them out."""

from collections.abc import Collection
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from specsort.store import originals, spectra
from specsort.store.archives import archived
from specsort.store.captures import captures
from specsort.store.database import reads
from specsort.store.protection import Protection
from specsort.store.spectra import arrivals

Stored = Literal["originals", "spectra"]
Rows = list[sa.Row[Any]]

_DELTA = sa.text("base IS NOT NULL")
sa.Index(None, arrivals.c.base, sqlite_where=_DELTA, postgresql_where=_DELTA)
_SPECTRA = spectra.spectra.c
_HAS_VALUES = sa.func.length(_SPECTRA.y) > 0
# Such an original is put together from its spectra's values.
_NEEDING_VALUES = sa.select(originals.originals.c.arrival_id).where(
    originals.originals.c.values_at.is_not(None)
)


class Span(NamedTuple):
    first: str
    last: str


def span_before(connection: sa.Connection, kind: Stored, before: Span | None, most: int) -> Span | None:
    """The next ids to look at, so that no query's time grows with the database."""
    id_ = arrivals.c.id if kind == "originals" else _SPECTRA.id
    query = sa.select(id_).order_by(id_.desc()).limit(most)
    ids = (query.where(id_ < before.first) if before else query).subquery().c.id
    first, last = connection.execute(sa.select(sa.func.min(ids), sa.func.max(ids))).one()
    return Span(first, last) if first else None


def free_to_leave(
    connection: sa.Connection,
    kind: Stored,
    protection: Protection,
    cutoff: str,
    among: Collection[str] | Span,
) -> Rows:
    """The `id`, `created_at` and `size` of each, newest first, so that a delta precedes its base."""
    query: sa.Select[*tuple[Any, ...]]
    if kind == "originals":
        id_ = arrivals.c.id
        query = sa.select(id_, arrivals.c.created_at, originals.SIZE.label("size"), arrivals.c.digest)
        query = query.where(*_old_originals(cutoff), protection.of_arrival(id_).is_(None))
    else:
        id_ = _SPECTRA.id
        needed = _NEEDING_VALUES.filter_by(arrival_id=_SPECTRA.arrival_id).exists()
        query = sa.select(id_, _SPECTRA.created_at, spectra.VALUES_SIZE.label("size"))
        query = query.where(*_old_spectra(cutoff), ~needed, protection.of_spectrum(id_).is_(None))
    wanted = id_.between(*among) if isinstance(among, Span) else id_.in_(among)
    return list(connection.execute(query.where(wanted).order_by(id_.desc())))


def not_built_on(connection: sa.Connection, found: Rows) -> Rows:
    """Of originals that are free to leave, those that no original which stays builds on."""
    digests = {row.digest for row in found if row.digest}
    later: dict[str, set[str]] = {digest: set() for digest in digests}
    for some in spectra.in_batches(digests):
        stored = sa.select(*arrivals.c["id", "base"]).where(
            arrivals.c.base.in_(some), originals.SIZE.is_not(None)
        )
        for id_, base in connection.execute(stored):
            later[base].add(id_)
    leaving: set[str] = set()
    for row in found:
        if not row.digest or later[row.digest] <= leaving:
            leaving.add(row.id)
    return [row for row in found if row.id in leaving]


def remove(connection: sa.Connection, kind: Stored, ids: Collection[str]) -> None:
    (originals.remove if kind == "originals" else spectra.remove_values)(connection, ids)


def describe_originals(connection: sa.Connection, ids: Collection[str]) -> Rows:
    """With the instrument and sample of each one's first spectrum."""
    first = (
        sa.select(_SPECTRA[name])
        .filter_by(arrival_id=arrivals.c.id)
        .order_by(_SPECTRA.id)
        .limit(1)
        .label(name)
        for name in ("instrument", "sample")
    )
    query = sa.select(*arrivals.c["id", "created_at", "file_name", "digest", "base"], *first)
    return list(connection.execute(query.where(arrivals.c.id.in_(ids))))


def describe_spectra(connection: sa.Connection, ids: Collection[str]) -> Rows:
    """With their values, axes and the `file_name` of their arrivals."""
    query = spectra.SPECTRA_WITH_AXES.add_columns(arrivals.c.file_name).join(arrivals)
    return spectra.read_values(connection, query.where(_SPECTRA.id.in_(ids)))


@reads
def old_recordings(connection: sa.Connection, cutoff: str) -> Rows:
    """The service's own, each with the `next_id` of its camera. One brought back counts from then."""
    later = captures.alias()
    following = sa.select(sa.func.min(later.c.id)).where(
        later.c.instrument == captures.c.instrument, later.c.id > captures.c.id
    )
    back = sa.exists().where(
        archived.c.kind == "recordings", archived.c.id == captures.c.id, archived.c.back_at >= cutoff
    )
    query = sa.select(
        *captures.c["id", "instrument", "name", "path", "created_at"], following.label("next_id")
    )
    query = query.where(captures.c.created_at < cutoff, captures.c.state != "recording", ~back)
    # A watched folder's captures have absolute paths, and belong to whoever saved them.
    return list(
        connection.execute(query.where(captures.c.path.startswith("cameras/")).order_by(captures.c.id))
    )


def tally_originals(connection: sa.Connection, protection: Protection, cutoff: str) -> Rows:
    """For each `reason` to stay, and for None: the `number`, `size`, `oldest` and `newest` of old ones."""
    reason = _reason_of_original(protection, cutoff)
    rows = sa.select(reason.label("reason"), originals.SIZE.label("size"), arrivals.c.created_at)
    return _tally(connection, rows.where(*_old_originals(cutoff)))


def tally_spectra(connection: sa.Connection, protection: Protection, cutoff: str, of_originals: str) -> Rows:
    """As `tally_originals`, once the originals before `of_originals` have left."""
    stays = (arrivals.c.created_at >= of_originals) | _reason_of_original(protection, of_originals).is_not(
        None
    )
    needed = sa.select(arrivals.c.id).where(arrivals.c.id.in_(_NEEDING_VALUES), stays)
    reason = sa.func.coalesce(
        protection.of_spectrum(_SPECTRA.id), sa.case((_SPECTRA.arrival_id.in_(needed), "built_on"))
    )
    rows = sa.select(reason.label("reason"), spectra.VALUES_SIZE.label("size"), _SPECTRA.created_at)
    return _tally(connection, rows.where(*_old_spectra(cutoff)))


def _reason_of_original(protection: Protection, cutoff: str) -> sa.ColumnElement[Any]:
    """What `not_built_on` finds page by page, for all at once."""
    stays = (arrivals.c.created_at >= cutoff) | protection.of_arrival(arrivals.c.id).is_not(None)
    seeds = sa.select(arrivals.c.base).where(arrivals.c.base.is_not(None), originals.SIZE.is_not(None), stays)
    bases, earlier = seeds.cte("bases", recursive=True), arrivals.alias()
    bases = bases.union(sa.select(earlier.c.base).join(bases, earlier.c.digest == bases.c.base))
    built_on = sa.case((arrivals.c.digest.in_(sa.select(bases.c.base)), "built_on"))
    return sa.func.coalesce(protection.of_arrival(arrivals.c.id), built_on)


def _tally(connection: sa.Connection, rows: sa.Select[Any]) -> Rows:
    if connection.dialect.name != "sqlite":  # compiling so many conditions takes longer than it saves
        connection.exec_driver_sql("SET LOCAL jit = off")
    each = rows.subquery().c
    totals = {
        "number": sa.func.count(),
        "size": sa.func.sum(each.size),
        "oldest": sa.func.min(each.created_at),
        "newest": sa.func.max(each.created_at),
    }
    query = sa.select(each.reason, *(total.label(name) for name, total in totals.items()))
    return list(connection.execute(query.group_by(each.reason)))


def _old_originals(cutoff: str) -> list[sa.ColumnElement[bool]]:
    return [arrivals.c.created_at < cutoff, originals.SIZE.is_not(None)]


def _old_spectra(cutoff: str) -> list[sa.ColumnElement[bool]]:
    return [_SPECTRA.created_at < cutoff, _HAS_VALUES]
