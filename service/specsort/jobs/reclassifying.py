"""Give stored spectra the results of another model version, as a job.

Each batch is committed by itself, and a spectrum that has the version's result is skipped. So a job that was
cancelled or killed is resumed by starting it again.
"""

import functools
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import sqlalchemy as sa

from specsort.errors import ConflictError
from specsort.ingest import add_later_results, judge
from specsort.jobs.context import Context
from specsort.jobs.executors import in_order
from specsort.jobs.runner import Jobs
from specsort.store import audit, jobs, spectra
from specsort.store.database import Database
from specsort.store.history import Filters, Search
from specsort.store.jobs import Job
from specsort.store.models import Models, ModelVersion
from specsort.store.results import Result, results
from specsort_models.runtime import loads
from specsort_models.spectra import Spectra

# Small, since the bench's own results wait while a batch is written.
_RESULTS_AT_ONCE = 250
_BATCH_BYTES = 8 * 2**20

# The results searched so far; the found result of each spectrum; and the spectra.
_Batch = tuple[tuple[int, list[Result]], Spectra]

_loaded = functools.lru_cache(1)(loads)


def start_reclassifying(runner: Jobs, version: ModelVersion, filters: Filters, actor: str) -> Job:
    work = functools.partial(_reclassify, version.name, version.version, filters)

    def finish(connection: sa.Connection, summary: dict[str, Any]) -> dict[str, Any]:
        audit.record(connection, actor, "archive reclassified", version.name, **summary)
        return summary

    return runner.submit("reclassify", version.name, actor, work, finish)


def _reclassify(name: str, version: int, filters: Filters, context: Context) -> dict[str, Any]:
    context.progress(0, 1, "Counting")
    verdicts, changed = Counter[str](), 0
    with closing(Database(context.settings.database)) as database:
        with database.read() as connection:
            search = Search(connection, filters)
        total = sum(map(len, search.results(database)))
        answer = functools.partial(_answer, name, version, Models(database).content(name, version))
        for (done, found), answers in in_order(
            context.executor, answer, _batches(database, search, name, version)
        ):
            with database.write() as connection:
                if not jobs.still_open(connection, [context.job]):
                    raise ConflictError("The job has ended.")
                marked = [each | {"job": context.job} for each in answers]
                origins = [result | {"id": result["spectrum_id"]} for result in found]
                _, added = add_later_results(connection, origins, marked)
            before = {result["spectrum_id"]: _outcome(result) for result in found}
            changed += sum(_outcome(result) != before[result["spectrum_id"]] for result in added)
            verdicts.update(result["verdict"] for result in added)
            context.progress(done, total, "Classifying")
    summary = {"added": verdicts.total(), "changed": changed, "verdicts": dict(verdicts)}
    return {"model": name, "version": version, **summary}


def _batches(database: Database, search: Search, name: str, version: int) -> Iterator[_Batch]:
    done, columns = 0, spectra.spectra.c
    given = sa.select(results.c.seq).filter_by(spectrum_id=columns.id, model=name, model_version=version)
    lacking = sa.select(columns.id, sa.func.length(columns.y)).where(~given.exists())
    for page in search.results(database, _RESULTS_AT_ONCE):
        done += len(page)
        newest = {result["spectrum_id"]: result for result in reversed(page)}
        with database.read() as connection:
            sizes = {row[0]: row[1] for row in connection.execute(lacking.where(columns.id.in_(newest)))}
        ids, step = list(sizes), _BATCH_BYTES // max(sizes.values(), default=1) + 1
        for start in range(0, len(ids), step):
            with database.read() as connection:
                rows = connection.execute(spectra.SPECTRA_WITH_AXES.where(columns.id.in_(ids[start:][:step])))
                groups = list(spectra.regroup(rows))
            for group, part in groups:
                yield (done, [newest[row.id] for row in group]), part


def _answer(name: str, version: int, content: bytes, part: Spectra) -> list[dict[str, Any]]:
    return judge(part, ModelVersion(name, version, _loaded(content)))


def _outcome(result: Result) -> tuple[str, str | None]:
    return result["verdict"], result["label"]
