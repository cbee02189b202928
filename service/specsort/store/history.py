"""Search results, newest first, in a time that does not grow with their number.

Each index ends in (facet, time). A search steps through the facets that exist, keeps those that suit it,
and merges their newest entries. So a rare combination of common values costs no more than any other.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, cast

import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.dialects.postgresql import ARRAY

from specsort.errors import DroppedError
from specsort.records import Result
from specsort.store import archives
from specsort.store import results as stored
from specsort.store.archives import Spared
from specsort.store.columns import Serial, Text
from specsort.store.database import Database, reads
from specsort.store.results import moved, results
from specsort.store.search_keys import LONGEST_CLASS, Facet, parse_facet, text_key
from specsort.store.spectra import arrivals, axes, spectra, with_ids

# A result's time and serial number. An edge box's results reach a hub late, so the number alone will not do.
Position = tuple[str, int]

_RESULTS_AT_ONCE = 1000
_SPECTRA_AT_ONCE = 100


@dataclass(frozen=True)
class Filters:
    sample: str | None = None
    lot: str | None = None
    nearest: str | None = None
    verdict: str | None = None
    instrument: str | None = None
    # Timestamps; `until` itself is left out.
    since: str = "0"
    until: str = "9999-99"
    model: str | None = None

    def suit(self, facet: Facet) -> bool:
        # A hub keeps a model that was made on a box as NAME@BOX.
        if self.model not in (None, facet.model, (facet.model or "").partition("@")[0]):
            return False
        wanted = self.instrument, self.verdict, self.nearest and self.nearest[:LONGEST_CLASS]
        pairs = zip(wanted, facet, strict=False)
        return all(not value or text_key(value) in (None, text_key(own)) for value, own in pairs)


class Traced(Result):
    """A result with where it is from."""

    file: Annotated[str | None, Field(description="The file that its spectrum came in.")]
    reclassified: Annotated[bool, Field(description="Whether its spectrum had another result first.")]


@reads
def traced(connection: sa.Connection, found: list[Result]) -> list[Traced]:
    """Worked out on reading, so that it holds for the results of every release and every box."""
    query = sa.select(*results.c["spectrum_id", "model", "model_version"], arrivals.c.file_name)
    query = query.select_from(results.join(spectra).join(arrivals)).order_by(results.c.seq.desc())
    ids = [result["spectrum_id"] for result in found]
    first = {row.spectrum_id: row for row in connection.execute(query.where(results.c.spectrum_id.in_(ids)))}

    def trace(result: Result) -> Traced:
        _, *judge, file = first[result["spectrum_id"]]
        again = judge != [result["model"], result["model_version"]]
        return cast(Traced, {**result, "file": file, "reclassified": again})

    return list(map(trace, found))


@reads
def facets(connection: sa.Connection) -> list[Facet]:
    return [parse_facet(key) for key in connection.scalars(_facets(()))]


class Search:
    """The results that suit some filters. Those stored after it was made are left out."""

    def __init__(self, database: Database, filters: Filters) -> None:
        self.database = database
        keys = {"sample_key": text_key(filters.sample), "lot_key": text_key(filters.lot)}
        self._keys = tuple(name for name, key in keys.items() if key)
        with database.read() as connection:
            latest = stored.last_seq(connection)
            known = connection.scalars(_facets(self._keys), keys).all()
            gained = connection.execute(_moved_in(self._keys), keys).all() if self._keys else []
        # Those that people attached or detached are not indexed under these keys.
        self._gained = [
            row.seq
            for row in gained
            if filters.suit(parse_facet(row.facet)) and row.created_at >= filters.since
        ]
        suitable = [key for key in known if filters.suit(parse_facet(key))]
        in_play = {parse_facet(key).model for key in [*suitable, *(row.facet for row in gained)]}
        self.models = sorted(filter(None, in_play))
        self._start: Position = filters.until, 0
        self._values = keys | {"facets": suitable, "since": filters.since, "latest": latest}

    def page(self, before: Position | None, limit: int) -> tuple[list[Result], Position | None]:
        """Results before a position, and the position to go on from if there are more."""
        time, seq = min(before or self._start, self._start)
        with self.database.read() as connection:
            query = page_query(self._keys, connection.dialect.name)
            rows = connection.execute(
                query, self._values | {"time": time, "seq": seq, "limit": limit + 1}
            ).all()
            if self._gained:
                gained = connection.execute(results.select().where(results.c.seq.in_(self._gained)))
                rows = [*rows, *(row for row in gained if (row.created_at, row.seq) < (time, seq))]
                rows.sort(key=lambda row: (row.created_at, row.seq), reverse=True)
            more = (rows[limit - 1].created_at, rows[limit - 1].seq) if len(rows) > limit else None
            return stored.from_rows(connection, rows[:limit]), more

    def results(self, at_once: int = _RESULTS_AT_ONCE) -> Iterator[list[Result]]:
        """Every page. No connection is kept between two, so a slow reader holds nothing up."""
        position: Position | None = self._start
        while position:
            page, position = self.page(position, at_once)
            yield page

    def spectra(self, spare: Spared = ()) -> Iterator[list[tuple[Result, sa.Row[Any]]]]:
        """Each spectrum once, as a row of `SPECTRA_WITH_AXES`, with its newest result that suits."""
        for page in self.results(_SPECTRA_AT_ONCE):
            ids = [result["spectrum_id"] for result in page]
            # As a column, the condition cannot lure a planner away from the index on spectrum_id.
            siblings = sa.select(results.c.spectrum_id, results.c.id, self._suits().label("suits"))
            siblings = siblings.where(results.c.spectrum_id.in_(ids)).order_by(
                results.c.created_at, results.c.seq
            )
            with self.database.read() as connection:
                newest = {
                    row.spectrum_id: row.id for row in connection.execute(siblings, self._values) if row.suits
                }
                rows = {row.id: row for row in with_ids(connection, ids, spare)}
            yield [(one, rows[one["spectrum_id"]]) for one in page if newest[one["spectrum_id"]] == one["id"]]

    def require_archives(self) -> None:
        """Raises unless the values of every archived spectrum can be read."""
        if archives.files(self.database, None, 1):
            for page in self.results(_SPECTRA_AT_ONCE):
                with self.database.read() as connection:
                    archives.read(connection, "spectra", [one["spectrum_id"] for one in page], DroppedError)

    def axes(self) -> Iterator[sa.Row[Any]]:
        """The distinct axes, commonest first: `id`, packed `x`, an `x_unit` and how many `spectra`."""
        count = sa.func.count(spectra.c.id.distinct()).label("spectra")
        counted = sa.select(spectra.c.axis_id, sa.func.max(spectra.c.x_unit).label("x_unit"), count)
        used = counted.join_from(results, spectra).where(self._suits()).group_by(spectra.c.axis_id).subquery()
        query = sa.select(axes, used.c.x_unit, used.c.spectra).join(used, used.c.axis_id == axes.c.id)
        with self.database.read() as connection:
            yield from connection.execute(query.order_by(used.c.spectra.desc(), axes.c.id), self._values)

    def _suits(self) -> sa.ColumnElement[bool]:
        in_facets = results.c.facet.in_(sa.bindparam("facets", expanding=True))
        suits = sa.and_(in_facets, *_bounds(self._keys))
        suits = suits | results.c.seq.in_(self._gained) if self._gained else suits
        return suits & (results.c.created_at < self._start[0])


def _moved_in(keys: tuple[str, ...]) -> sa.Select[Any]:
    query = sa.select(*results.c["seq", "facet", "created_at"]).join(
        moved, moved.c.result_seq == results.c.seq
    )
    return query.where(*(moved.c[name] == sa.bindparam(name) for name in keys))


def _with_keys(keys: tuple[str, ...]) -> list[sa.ColumnElement[bool]]:
    return [results.c[name] == sa.bindparam(name) for name in keys]


def _bounds(keys: tuple[str, ...]) -> list[sa.ColumnElement[bool]]:
    # The sum keeps a planner from reading the table in the order of seq.
    known = results.c.seq + 0 <= sa.bindparam("latest", type_=Serial)
    unmoved = [~sa.exists().where(moved.c.result_seq == results.c.seq)] if keys else []
    return [*_with_keys(keys), *unmoved, results.c.created_at >= sa.bindparam("since"), known]


@functools.cache
def _facets(keys: tuple[str, ...]) -> sa.Select[Any]:
    """The distinct facets, by one step into the index for each."""
    first = sa.select(results.c.facet).where(*_with_keys(keys)).order_by(results.c.facet).limit(1)
    steps = sa.select(first.where(results.c.facet > "").scalar_subquery().label("facet")).cte(recursive=True)
    following = first.where(results.c.facet > steps.c.facet).scalar_subquery()
    steps = steps.union_all(sa.select(following).where(steps.c.facet.is_not(None)))
    return sa.select(steps.c.facet).where(steps.c.facet.is_not(None))


@functools.cache
def page_query(keys: tuple[str, ...], dialect: str, *, forward: bool = False) -> sa.Select[Any]:
    """The rows of some facets that are nearest before a position, or after it."""

    def nearest(query: sa.Select[Any]) -> sa.Select[Any]:
        order = map(sa.asc if forward else sa.desc, query.selected_columns["created_at", "seq"])
        return query.order_by(*order).limit(sa.bindparam("limit"))

    position = sa.tuple_(sa.bindparam("time", type_=Text), sa.bindparam("seq", type_=Serial))
    entries = sa.select(results.c.created_at, results.c.seq)
    own = sa.tuple_(results.c.created_at, results.c.seq)
    entries = nearest(entries.where(*_bounds(keys), own > position if forward else own < position))
    if dialect == "sqlite":  # it leaves a facet by itself once the facet's entries are too old for the page
        merged = entries.where(results.c.facet.in_(sa.bindparam("facets", expanding=True)))
    else:
        facet = (
            sa.func.unnest(sa.bindparam("facets", type_=ARRAY(sa.Text))).table_valued("key").render_derived()
        )
        each = entries.where(results.c.facet == facet.c.key).lateral()
        merged = nearest(sa.select(each).select_from(facet.join(each, sa.true())))
    return nearest(results.select().where(results.c.seq.in_(sa.select(merged.subquery().c.seq))))
