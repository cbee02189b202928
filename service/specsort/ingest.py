"""The one way in: classify what arrived, and store it raw with its results."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from specsort import metrics
from specsort.errors import NotFoundError
from specsort.lab.intake import Intake, inherit
from specsort.store import results, spectra
from specsort.store.columns import new_id, timestamp
from specsort.store.database import Database, insert_rows
from specsort.store.models import Models, ModelVersion
from specsort.store.results import Result
from specsort.store.writer import Receipt, Write, Writer
from specsort_models.camera.doubts import apply_doubts
from specsort_models.errors import AxisError, LimitError
from specsort_models.spectra import Spectra

MAX_SPECTRA = 20_000
MAX_SAMPLE_LENGTH = 256


@dataclass(slots=True)
class Arrival:
    """One request body, file, scan or group of objects."""

    parts: Sequence[Spectra]
    # A model's name stands for its active version. Without a usable one the spectra are stored as unknown.
    model: ModelVersion | str | None
    instrument: str | None = None
    # Replaces the sample ids of `parts`.
    sample: str | None = None
    original: bytes | None = None
    file_name: str | None = None
    actor: str | None = None
    # An arrival is stored once for each key. A repeat must have the same fingerprint.
    key: str | None = None
    fingerprint: str | None = None
    # More fields for the results, one mapping for each spectrum.
    extras: Sequence[Mapping[str, Any]] | None = None
    # More writes for the same transaction; gets the connection and the arrival's id.
    also: Callable[[sa.Connection, str], None] | None = None
    # When an export was written, which can be long before it is taken.
    written_at: str | None = None
    # The id of the open sample that an upload is for.
    sample_id: str | None = None


class Ingest:
    def __init__(self, database: Database, models: Models) -> None:
        self._database, self._models = database, models
        self._writer = Writer(database, metrics.count_results)

    def __call__(self, arrival: Arrival) -> list[Result]:
        """The arrival's results, once they are durable."""
        return self.submit([arrival]).result()[0].results

    def submit(self, arrivals: Sequence[Arrival]) -> Future[list[Receipt]]:
        """Classify now, and store all or none of the arrivals in the next commit."""
        return self._writer.submit(self._prepare_all(arrivals))

    async def in_loop(self, arrival: Arrival) -> list[Result]:
        """A call from an event loop, for a small arrival whose model is a `ModelVersion`."""
        return (await self._writer.submit_from_loop(self._prepare_all([arrival])))[0].results

    def reclassify(self, spectrum_ids: Sequence[str], version: ModelVersion) -> list[Result]:
        """A version's results for stored spectra, adding those that it has not given yet."""
        with self._database.read() as connection:
            rows = connection.execute(spectra.SPECTRA_WITH_AXES.where(spectra.spectra.c.id.in_(spectrum_ids)))
            groups = list(spectra.regroup(rows))
        stored = [row._asdict() for group, _ in groups for row in group]
        answers = [answer for _, part in groups for answer in judge(part, version)]
        with self._database.write() as connection:
            given, added = add_later_results(connection, stored, answers)
        metrics.count_results(added)
        return [given[spectrum_id] for spectrum_id in spectrum_ids if spectrum_id in given]

    def close(self) -> None:
        self._writer.close()

    def _prepare_all(self, arrivals: Sequence[Arrival]) -> list[Write]:
        count = sum(len(part) for arrival in arrivals for part in arrival.parts)
        if count > MAX_SPECTRA:
            raise LimitError(f"There are {count:,} spectra; send at most {MAX_SPECTRA:,} at a time.")
        return [self._prepare(arrival) for arrival in arrivals]

    def _prepare(self, arrival: Arrival) -> Write:
        now, arrival_id = timestamp(), new_id()
        row = {
            "id": arrival_id,
            "key": arrival.key,
            "fingerprint": arrival.fingerprint,
            "created_at": now,
            "actor": arrival.actor,
            "file_name": arrival.file_name,
            "original": arrival.original,
        }
        write = Write(row, [], [], [], arrival.also)
        if arrival.instrument or arrival.sample_id:
            write.stamp = Intake(arrival.instrument, arrival.sample, arrival.written_at, arrival.sample_id)
        for part in arrival.parts:
            x = spectra.pack(part.x)
            write.axes.append({"id": spectra.axis_id(x), "x": x})
            shared = {
                "arrival_id": arrival_id,
                "axis_id": write.axes[-1]["id"],
                "created_at": now,
                "instrument": arrival.instrument,
                "x_unit": part.x_unit,
                "y_unit": part.y_unit,
                "simulated": part.simulated,
            }
            answers = self._judge(part, arrival.model)
            for y, sample, facts, answer in zip(
                part.y, _samples(part, arrival), part.metadata, answers, strict=True
            ):
                spectrum = {
                    "id": new_id(),
                    "sample": sample,
                    "metadata": facts,
                    "y": spectra.pack(y),
                    **shared,
                }
                write.spectra.append(spectrum)
                write.results.append(_result(spectrum, answer, now))
        if arrival.extras:
            for result, extra in zip(write.results, arrival.extras, strict=True):
                result.update(extra)
        return write

    def _judge(self, part: Spectra, model: ModelVersion | str | None) -> list[dict[str, Any]]:
        if isinstance(model, ModelVersion):
            return judge(part, model)
        try:
            if model is not None:
                return judge(part, self._models.get(model))
            reason = "No model is set for this instrument."
        except NotFoundError as error:
            reason = str(error)
        nobody = {"model": model, "model_version": None, "simulated": part.simulated}
        return [_unanswered("unknown", reason, "no_model") | nobody] * len(part)


def judge(part: Spectra, version: ModelVersion) -> list[dict[str, Any]]:
    """What a model version says of each spectrum. An axis that it cannot use is an answer too."""
    try:
        answers = version.model.classify(part).records()
    except AxisError as error:
        answers = [_unanswered("bad_scan", str(error), "axis") for _ in part.y]
    apply_doubts(answers, part.metadata)
    for answer in answers:
        answer.update(
            model=version.name,
            model_version=version.version,
            simulated=part.simulated or version.model.simulated,
        )
    return answers


def add_later_results(
    connection: sa.Connection, stored: Sequence[Mapping[str, Any]], answers: Sequence[Mapping[str, Any]]
) -> tuple[dict[str, Result], list[Result]]:
    """Keep one version's answers for stored spectra, but for those that it has judged before.

    Returns the version's result for each spectrum's id, and those of them that are new.
    """
    now, versions = timestamp(), {(answer["model"], answer["model_version"]) for answer in answers}
    earlier = results.of_spectra(connection, [spectrum["id"] for spectrum in stored])
    given = {one["spectrum_id"]: one for one in earlier if (one["model"], one["model_version"]) in versions}
    added = [_result(*pair, now) for pair in zip(stored, answers, strict=True) if pair[0]["id"] not in given]
    inherit(added, earlier)
    insert_rows(connection, results.results, [results.to_row(result) for result in added])
    return given | {result["spectrum_id"]: result for result in added}, added


def _unanswered(verdict: str, reason: str, error: str) -> dict[str, Any]:
    blank = dict.fromkeys(("label", "nearest", "confidence", "gate_score"))
    return {"verdict": verdict, **blank, "membership": {}, "reason": reason, "error": error}


def _result(spectrum: Mapping[str, Any], answer: Mapping[str, Any], now: str) -> Result:
    return {
        "id": new_id(),
        "spectrum_id": spectrum["id"],
        "created_at": now,
        "instrument": spectrum["instrument"],
        **answer,
        "sample": spectrum["sample"],
        "held": False,
    }


def _samples(part: Spectra, arrival: Arrival) -> list[str | None]:
    own = not arrival.sample and part.samples is not None
    samples: list[str | None] = part.samples.tolist() if own else [arrival.sample] * len(part)  # type: ignore[union-attr]
    if any(sample and len(sample) > MAX_SAMPLE_LENGTH for sample in samples):
        raise LimitError(f"A sample id may have at most {MAX_SAMPLE_LENGTH} characters.")
    return samples
