"""What no retention rule removes, and why."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from specsort.store import outputs, samples
from specsort.store.checks import check_events
from specsort.store.columns import MAX_SERIAL, timestamp
from specsort.store.forwarding import joined_spans
from specsort.store.members import members
from specsort.store.regions import regions
from specsort.store.results import moved, results
from specsort.store.samples import sample_events
from specsort.store.spectra import spectra
from specsort.store.standards import standard_spectra

Reason = Literal["data_set", "standard", "check", "hold", "unsent", "open_sample", "no_backup", "built_on"]

sa.Index(None, members.c.spectrum_id)
# Made once: building them would be half of a removal's transaction.
_RESULTS, _SPECTRA = results.alias(), spectra.alias()
_RELEASED = sa.exists().where(check_events.alias().c.hold_id == check_events.c.id)
_OPEN_HOLDS = sa.select(check_events.c.id).filter_by(kind="hold").where(~_RELEASED)


class Extent(NamedTuple):
    """The results up to a serial number, but for the spans that a hub refused."""

    through: int
    refused: Sequence[tuple[int, int]] = ()


class Confirmed(NamedTuple):
    """The extent that a hub has, and the one that its backup has."""

    through: int = MAX_SERIAL
    refused: Sequence[tuple[int, int]] = ()
    backed_up: Extent = Extent(0)


class OpenSamples:
    """Finding them reads every event. That is done once, and a write reads only those that came since."""

    def __init__(self, connection: sa.Connection) -> None:
        self._seen = connection.scalar(sa.select(sa.func.max(sample_events.c.seq))) or 0
        self._ids = {sample.row.id for sample in samples.open_at(connection, timestamp())}

    def spectrum_ids(self, connection: sa.Connection) -> list[str]:
        news = sa.select(*sample_events.c["seq", "sample_id"]).where(sample_events.c.seq > self._seen)
        for seq, sample_id in connection.execute(news).all():
            self._seen = max(self._seen, seq)
            self._ids.add(sample_id)
        if not self._ids:
            return []
        rows = connection.execute(samples.samples.select().where(samples.samples.c.id.in_(self._ids))).all()
        still = [sample for sample in samples.with_events(connection, rows) if sample.state() == "open"]
        self._ids = {sample.row.id for sample in still}
        listed = {event.details.get("result_id") for sample in still for event in sample.events} - {None}
        return list(connection.scalars(sa.select(results.c.spectrum_id).where(results.c.id.in_(listed))))


class Protection:
    """As of the connection's moment. Each method gives the reason as an expression, or NULL."""

    def __init__(
        self, connection: sa.Connection, confirmed: Confirmed, open_samples: OpenSamples, *, dropping: bool
    ) -> None:
        self._holds = connection.scalars(_OPEN_HOLDS).all()
        ends = [confirmed.through, outputs.results_sent_through(connection)]
        self._sent = Extent(min(end for end in ends if end is not None), confirmed.refused)
        self._backed_up = confirmed.backed_up if dropping else None
        self._in_open_samples = open_samples.spectrum_ids(connection)

    def of_spectrum(self, id_: sa.ColumnElement[str]) -> sa.ColumnElement[Any]:
        own = _RESULTS

        def has_result(*conditions: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
            any_of = sa.or_(sa.false(), *conditions)
            return sa.exists().where(own.c.spectrum_id == id_, any_of).correlate_except(own)

        def is_in(table: sa.Table) -> sa.ColumnElement[bool]:
            return sa.exists().where(table.c.spectrum_id == id_).correlate_except(table)

        def is_beyond(extent: Extent) -> sa.ColumnElement[bool]:
            seq = own.c.seq + 0  # with the sum, a planner goes by the spectrum and not by the serial numbers
            return has_result(seq > extent.through, *(seq.between(*s) for s in joined_spans(extent.refused)))

        attached = sa.exists().where(
            moved.c.result_seq == own.c.seq, _says(moved.c.belonging, '"check":true')
        )
        return sa.case(
            # Also once withdrawn: a model may have been trained on it.
            (is_in(members), "data_set"),
            (is_in(standard_spectra) | has_result(_says(own.c.details, '"standard":true')), "standard"),
            (has_result(_says(own.c.details, '"check":true'), attached.correlate_except(moved)), "check"),
            (has_result(*(_says(own.c.details, hold) for hold in self._holds)), "hold"),
            (is_beyond(self._sent), "unsent"),
            (id_.in_(self._in_open_samples), "open_sample"),
            *([(is_beyond(self._backed_up), "no_backup")] if self._backed_up else []),
        )

    def of_arrival(self, id_: sa.ColumnElement[str]) -> sa.ColumnElement[Any]:
        own = _SPECTRA
        first = sa.select(sa.func.min(self.of_spectrum(own.c.id))).where(own.c.arrival_id == id_)
        return first.correlate_except(own).scalar_subquery()

    def of_capture(self, connection: sa.Connection, capture_id: str, next_id: str | None) -> Reason | None:
        """Ids rise with time, so its objects are among the results before its camera's next capture."""
        if has_regions(connection, capture_id):
            return "data_set"
        query = sa.select(sa.func.min(self.of_spectrum(results.c.spectrum_id)))
        query = query.where(results.c.id > capture_id, _says(results.c.details, capture_id))
        reason: Reason | None = connection.scalar(query.where(results.c.id < next_id) if next_id else query)
        return reason


def has_regions(connection: sa.Connection, capture_id: str) -> bool:
    return bool(connection.scalar(sa.select(regions.c.id).filter_by(capture_id=capture_id).limit(1)))


def _says(column: sa.ColumnElement[Any], text: str) -> sa.ColumnElement[bool]:
    """Searched as text, since Postgres refuses to take apart JSON that has a NUL anywhere."""
    return sa.cast(column, sa.Text).contains(text, autoescape=True)
