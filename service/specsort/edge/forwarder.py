"""Send a box's records to the hub, in order.

The box's marks are only its belief of how far the hub has come. Each batch names the record before it, and
the hub skips what it already has, so a wrong mark costs time and never a record.
"""

import bisect
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import structlog
from msgspec.structs import replace

from specsort.client import ServiceError
from specsort.edge import batches
from specsort.edge.batches import Batch, ModelFile, Packed, Refusal
from specsort.edge.hub_client import HubClient
from specsort.edge.messages import BatchReceipt, Instructions, Refused
from specsort.errors import ArchiveError
from specsort.store import awaited, forwarding, outbox, streams
from specsort.store.database import Connection, Database
from specsort.store.models import Models, digest
from specsort.store.protection import Confirmed, Extent
from specsort.store.streams import CHECK_EVENTS, RESULTS, SAMPLE_EVENTS, SAMPLES, STREAMS, Stream

_MOST_RECORDS = 1000
# What one record can bring about. Any other failure is the link's, and the batch waits.
_BLAMED_ON_RECORDS = {413, 422, 500}

log = structlog.get_logger(__name__)


class _Span(NamedTuple):
    """Where a batch starts, and how far it may go."""

    stream: str
    mark: int
    goal: int
    most: int


class _Parcel(NamedTuple):
    batch: Batch
    packed: Packed
    last: int
    # Why the records could not be read. The batch then has only their ids.
    fault: ArchiveError | None = None


class Forwarder:
    def __init__(self, database: Database, models: Models, hub: HubClient) -> None:
        self._database, self._models, self._hub = database, models, hub
        self._saved = {stream.name: 0 for stream in STREAMS} | forwarding.marks(database)
        self._marks = dict(self._saved)
        # Each stream is sent up to here before any goes further, so a busy one holds up no other.
        self._goals = dict(self._saved)
        self._most = _MOST_RECORDS
        self._offered: set[ModelFile] = set()
        # The next batch is read and packed while the hub stores this one.
        self._packer = ThreadPoolExecutor(1, "packer")
        self._ahead: dict[_Span, Future[_Parcel]] = {}
        # The results that the hub has refused, as of its last answer and since. None while that is unknown.
        self._refused: list[tuple[int, int]] | None = None
        self._backed_up = Extent(0)

    def confirmed(self) -> Confirmed | None:
        mark = self._marks[RESULTS.name]  # first, since a refusal is noted before the mark passes it
        return None if (refused := self._refused) is None else Confirmed(mark, refused, self._backed_up)

    def note_refusals(self, instructions: Instructions) -> None:
        self._refused = instructions.refused_results
        saved = instructions.backed_up
        self._backed_up = (
            Extent(outbox.seq_of(self._database, RESULTS, saved.last_result), saved.refused or ())
            if saved
            else Extent(0)
        )

    def backlog(self) -> tuple[int, str | None]:
        """How many records wait, and since when."""
        marks = dict(self._marks)
        with self._database.read() as connection:
            count = sum(max(0, head - marks[name]) for name, head in outbox.heads(connection).items())
            times = [outbox.time_after(connection, stream, marks[stream.name]) for stream in STREAMS]
        return count, min(filter(None, times), default=None)

    def open_samples(self) -> list[str] | None:
        """Their ids, or None while the hub has not been told all about any sample."""
        with self._database.read() as connection:
            ids, heads = awaited.open_ids(connection), outbox.heads(connection)
        is_told = all(self._marks[s.name] >= heads[s.name] for s in (SAMPLES, SAMPLE_EVENTS))
        return ids if is_told else None

    def send_next(self) -> bool:
        """Send one batch. False if nothing waits."""
        if self._behind() is None:
            self._goals = outbox.heads(self._database)
        if (stream := self._behind()) is None:
            return False
        mark = self._marks[stream.name]
        batch, packed, last, fault = self._take(
            _Span(stream.name, mark, self._goals[stream.name], self._most)
        )
        try:
            if fault:
                raise fault
            outcome = self._deliver(batch, packed)
            self._most = min(2 * self._most, _MOST_RECORDS)
        except (ServiceError, ArchiveError) as error:
            if isinstance(error, ServiceError) and error.status not in _BLAMED_ON_RECORDS:
                raise
            if self._most > 1 and batch.is_divisible():  # close in on the record at fault
                self._most = max(1, min(self._most, len(batch.rows)) // 2)
                return True
            outcome = self._leave_out(batch, mark + 1, last, error)
        if outcome.status == "stored":
            self._marks[stream.name] = last
        elif outcome.status == "gap":
            self._rewind(stream)
        return True

    def confirm_marks(self) -> None:
        """Notice a hub that has lost records, even while nothing new is sent."""
        ids = {s.name: id_ for s in STREAMS if (id_ := outbox.id_at(self._database, s, self._marks[s.name]))}
        for name in ids.keys() - self._hub.known(ids).keys():
            self._rewind(streams.named(name))

    def retry(self, refused: Refused) -> None:
        stream = streams.named(refused.stream)
        with self._database.read() as connection:
            if outbox.id_at(connection, stream, refused.last) != refused.id:
                return  # it was an earlier box of this name that had it
            try:
                batch = read_batch(connection, stream, refused.first - 1, refused.last)
            except ArchiveError:
                return
        try:
            self._deliver(batch, batches.pack(batch))
        except ServiceError as error:
            if error.status not in _BLAMED_ON_RECORDS:
                raise
            self._leave_out(batch, refused.first, refused.last, error)

    def save_marks(self) -> None:
        if (marks := dict(self._marks)) != self._saved:
            forwarding.save_marks(self._database, marks)
            self._saved = marks

    def close(self) -> None:
        self._packer.shutdown()

    def _take(self, span: _Span) -> _Parcel:
        ready, self._ahead = self._ahead.get(span), {}
        parcel = ready.result() if ready else self._pack(span)
        if parcel.last < span.goal and len(parcel.packed.body) <= batches.PIECE_BYTES:
            following = span._replace(mark=parcel.last)
            self._ahead[following] = self._packer.submit(self._pack, following)
        return parcel

    def _pack(self, span: _Span) -> _Parcel:
        stream = streams.named(span.stream)
        with self._database.read() as connection:
            last = outbox.batch_end(connection, stream, span.mark, span.goal, span.most)
            try:
                batch, fault = read_batch(connection, stream, span.mark, last), None
            except ArchiveError as error:
                batch, fault = Batch(stream.name, **outbox.ids_of_results(connection, span.mark, last)), error
            batch.after = outbox.id_at(connection, stream, span.mark)
            if stream is SAMPLE_EVENTS:
                ids = {row["sample_id"] for row in batch.rows}
                batch.unfinished = outbox.unfinished(connection, ids, last, self._marks[CHECK_EVENTS.name])
        return _Parcel(batch, batches.pack(batch), last, fault)

    def _behind(self) -> Stream | None:
        return next((s for s in STREAMS if self._marks[s.name] < self._goals[s.name]), None)

    def _deliver(self, batch: Batch, packed: Packed) -> BatchReceipt:
        for file in batch.models:
            if file not in self._offered:
                self._offer(file)
        outcome = self._hub.send(packed)
        if outcome.status == "models_needed":  # the hub has lost one
            self._offered.clear()
        return outcome

    def _offer(self, file: ModelFile) -> None:
        """Send a model file ahead of its results, unless the hub has it."""
        if self._hub.send(Batch(RESULTS.name, models=[file])).status == "models_needed":
            whole = replace(file, content=self._models.content(file.name, file.version))
            self._hub.send(Batch(RESULTS.name, models=[whole]))
        self._offered.add(file)

    def _leave_out(self, batch: Batch, first: int, last: int, error: Exception) -> BatchReceipt:
        """Have the hub list the records as refused. They stay here, and it asks for them again later."""
        refusal = Refusal(batch.rows[-1]["id"], first, last, str(error))
        log.warning("the hub refused a record", stream=batch.stream, id=refusal.id, reason=refusal.reason)
        if batch.stream == RESULTS.name and self._refused is not None:
            self._refused = [*self._refused, (first, last)]
        return self._hub.send(Batch(batch.stream, batch.after, refusal=refusal))

    def _rewind(self, stream: Stream) -> None:
        """Go back to the last record that the hub knows. It has all before that one too."""

        def is_missing(seq: int) -> bool:
            record = outbox.id_at(self._database, stream, seq)
            return record is not None and not self._hub.known({stream.name: record})

        believed = self._marks[stream.name]
        self._marks[stream.name] = bisect.bisect_left(range(1, believed + 1), True, key=is_missing)
        log.warning(
            "the hub lacks records", stream=stream.name, resending=believed - self._marks[stream.name]
        )


def read_batch(connection: Connection, stream: Stream, after: int, last: int) -> Batch:
    batch = Batch(stream.name, **outbox.read(connection, stream, after, last))
    used = {(row["model"], row["model_version"]) for row in batch.rows if row.get("model_version")}
    batch.models = [ModelFile(*version, digest(connection, *version)) for version in sorted(used)]
    return batch
