"""From an arrival to its rows and results."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future

from specsort.errors import NotFoundError, UnusableModelError
from specsort.ingest.arrival import Arrival
from specsort.ingest.rounds import Rounds
from specsort.ingest.storing import Prepared, Receipt, new_result
from specsort.ingest.writer import Writer
from specsort.records import MAX_SAMPLE_LENGTH, Result
from specsort.standards.judges import Judges, NotMovedError
from specsort.store import spectra
from specsort.store.arrivals import ArrivalRows
from specsort.store.columns import new_id, timestamp
from specsort.store.database import Database
from specsort.store.models import Models, ModelVersion
from specsort_models.errors import LimitError
from specsort_models.model import analyse
from specsort_models.results import unanswered
from specsort_models.spectra import Spectra

MAX_SPECTRA = 20_000


class Ingest:
    def __init__(self, database: Database, models: Models) -> None:
        self._writer = Writer(database)
        self._rounds = Rounds(self._prepare_all, self._writer)
        self.judges = Judges(database, models)

    def __call__(self, arrival: Arrival) -> list[Result]:
        """The arrival's results, once they are durable."""
        return self.submit([arrival]).result()[0].results

    def submit(self, arrivals: Sequence[Arrival]) -> Future[list[Receipt]]:
        """Classify now, and store all or none of the arrivals in the next commit."""
        prepared = self._prepare_all(arrivals)
        for _, rows in prepared:  # here, so that a large file holds up no other commit
            rows.compress()
        future: Future[list[Receipt]] = Future()
        self._writer.enqueue([(future, prepared)])
        return future

    async def in_loop(self, read: Callable[[], Arrival]) -> list[Result]:
        """A call from the server's event loop, for a small arrival whose model is a `ModelVersion`."""
        return (await self._rounds.join(read))[0].results

    def close(self) -> None:
        self._writer.close()

    def _prepare_all(self, arrivals: Sequence[Arrival]) -> list[Prepared]:
        count = sum(len(part) for arrival in arrivals for part in arrival.parts)
        if count > MAX_SPECTRA:
            raise LimitError(f"There are {count:,} spectra; send at most {MAX_SPECTRA:,} at a time.")
        return [self._prepare(arrival) for arrival in arrivals]

    def _prepare(self, arrival: Arrival) -> Prepared:
        now, arrival_id = timestamp(), new_id()
        row = {
            "id": arrival_id,
            "key": arrival.key,
            "fingerprint": arrival.fingerprint,
            "created_at": now,
            "actor": arrival.actor,
            "file_name": arrival.file_name,
            "original": arrival.original,
            "base": None,
            "digest": None,
            **(arrival.packed._asdict() if arrival.packed else {}),
        }
        rows, (version, why_none) = ArrivalRows(row), self._version(arrival)
        name = arrival.model.name if isinstance(arrival.model, ModelVersion) else arrival.model
        number = version.version if version else None
        for index, part in enumerate(arrival.parts):
            x = spectra.pack(part.x)
            rows.axes.append({"id": spectra.axis_id(x), "x": x})
            shared = {
                "arrival_id": arrival_id,
                "axis_id": rows.axes[-1]["id"],
                "created_at": now,
                "instrument": arrival.instrument,
                "x_unit": part.x_unit,
                "y_unit": part.y_unit,
                "simulated": part.simulated,
            }
            votes = [seen["shares"] for seen in arrival.objects[index : index + 1] if seen["voted"]]
            answers = (
                analyse(part, version.model, votes)
                if version
                else [unanswered("no_model", why_none, part.simulated)] * len(part)
            )
            for y, sample, facts, answer in zip(
                part.y, _samples(part, arrival), part.metadata, answers, strict=True
            ):
                id_ = new_id()
                rows.spectra.append(
                    {"id": id_, "sample": sample, "metadata": facts, "y": spectra.pack(y), **shared}
                )
                rows.results.append(new_result(answer, now, id_, arrival.instrument, sample, name, number))
        for result, seen in zip(rows.results, arrival.objects, strict=False):
            result["capture_id"], result["object"] = arrival.capture_id, seen
        if lot := (arrival.lot or "").strip():
            if len(lot) > MAX_SAMPLE_LENGTH:
                raise LimitError(f"A lot may have at most {MAX_SAMPLE_LENGTH} characters.")
            for result in rows.results:
                result["lot"] = lot
        return arrival, rows

    def _version(self, arrival: Arrival) -> tuple[ModelVersion | None, str]:
        """The version to judge with, or why there is none."""
        if not isinstance(model := arrival.model, str):
            return model, "No model is set for this instrument."
        try:
            return self.judges.get(arrival.instrument, model), ""
        except (NotFoundError, NotMovedError, UnusableModelError) as error:
            return None, str(error)


def _samples(part: Spectra, arrival: Arrival) -> list[str | None]:
    own = not arrival.sample and part.samples is not None
    samples: list[str | None] = part.samples.tolist() if own else [arrival.sample] * len(part)  # type: ignore[union-attr]
    if any(sample and len(sample) > MAX_SAMPLE_LENGTH for sample in samples):
        raise LimitError(f"A sample id may have at most {MAX_SAMPLE_LENGTH} characters.")
    return samples
