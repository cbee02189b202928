"""Give stored spectra the results of another model version. A spectrum gets one from each version."""

from collections.abc import Iterator, Sequence
from typing import cast

from specsort import metrics
from specsort.errors import ArchiveError, ConflictError, DroppedError
from specsort.ingest import new_result
from specsort.records import LabFields, Result
from specsort.store import jobs, results, spectra
from specsort.store.archives import Spared
from specsort.store.columns import timestamp
from specsort.store.database import Connection, Database, writes
from specsort.store.models import ModelVersion
from specsort_models.model import analyse
from specsort_models.results import Answer
from specsort_models.spectra import Spectra

_INHERITED = {*LabFields.__annotations__, "held"}
_BATCH_BYTES = 8 * 2**20


def reclassify(
    database: Database, earlier: list[Result], version: ModelVersion, parts: Sequence[Spectra] = ()
) -> list[Result]:
    """The version's result for the spectrum of each of these, added where it has given none.

    `parts` are the same spectra as they have just come again, and stand in for values that cannot be read.
    """
    which = version.name, version.version
    try:
        for found, part in unjudged(database, earlier, *which, spare=()):
            metrics.count_results(add_results(database, found, analyse(part, version.model), *which))
    except ArchiveError:
        if sum(map(len, parts)) != len(earlier):
            raise
        answers = [answer for part in parts for answer in analyse(part, version.model)]
        metrics.count_results(add_results(database, earlier, answers, *which))
    ids = [result["spectrum_id"] for result in earlier]
    stored = results.of_spectra(database, ids)
    given = {one["spectrum_id"]: one for one in stored if (one["model"], one["model_version"]) == which}
    return [given[spectrum_id] for spectrum_id in ids]


def unjudged(
    database: Database, newest_first: list[Result], model: str, version: int, spare: Spared = DroppedError
) -> Iterator[tuple[list[Result], Spectra]]:
    """Batches of the results' spectra that the version has not judged, each with its newest result."""
    newest = {result["spectrum_id"]: result for result in reversed(newest_first)}
    sizes = results.unjudged(database, newest, model, version)
    ids, step = list(sizes), _BATCH_BYTES // max(sizes.values(), default=1) + 1
    for start in range(0, len(ids), step):
        found = spectra.with_ids(database, ids[start : start + step], spare)
        for rows, part in spectra.regroup(row for row in found if row.y):
            yield [newest[row.id] for row in rows], part


@writes
def add_results(
    connection: Connection,
    earlier: Sequence[Result],
    answers: Sequence[Answer],
    model: str,
    version: int,
    job: str | None = None,
) -> list[Result]:
    """Store an answer for the spectrum of each earlier result, of the same lot and under the same hold."""
    if job and not jobs.still_open(connection, [job]):
        raise ConflictError("The job has ended.")
    stored = results.of_spectra(connection, [result["spectrum_id"] for result in earlier])
    judged = {
        one["spectrum_id"] for one in stored if (one["model"], one["model_version"]) == (model, version)
    }
    latest, now, added = {one["spectrum_id"]: one for one in stored}, timestamp(), []
    for old, answer in zip(earlier, answers, strict=True):
        if (id_ := old["spectrum_id"]) not in judged:
            kept = {name: value for name, value in latest[id_].items() if name in _INHERITED}
            result = new_result(answer, now, id_, old["instrument"], old["sample"], model, version)
            added.append(cast(Result, {**result, **kept, **({"job": job} if job else {})}))
    results.add(connection, added)
    return added
