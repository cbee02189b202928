"""Give stored spectra the results of another model version, as a job.

Each batch is committed by itself, and a spectrum that has the version's result is skipped. So a job that was
cancelled or killed is resumed by starting it again.
"""

import functools
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from specsort.jobs.executors import JobContext, in_order
from specsort.jobs.runner import Jobs
from specsort.records import Result
from specsort.review.reclassifying import add_results, unjudged
from specsort.standards.stored import Rejudging
from specsort.store import audit, results
from specsort.store.database import Connection, Database
from specsort.store.history import Filters, Search
from specsort.store.jobs import Job
from specsort.store.models import Models, ModelVersion
from specsort_models.model import analyse, loads
from specsort_models.results import Answer
from specsort_models.spectra import Spectra

# Small, since the bench's own results wait while a batch is written.
_RESULTS_AT_ONCE = 250

_loaded = functools.lru_cache(4)(loads)


def start_reclassifying(runner: Jobs, version: ModelVersion, filters: Filters, actor: str) -> Job:
    work = functools.partial(_reclassify, version.name, version.version, filters)

    def finish(connection: Connection, summary: dict[str, Any]) -> dict[str, Any]:
        audit.record(connection, actor, "archive reclassified", version.name, **summary)
        return summary

    return runner.submit("reclassify", version.name, actor, work, finish)


def _reclassify(name: str, version: int, filters: Filters, context: JobContext) -> dict[str, Any]:
    context.progress(0, 1, "Counting")
    verdicts, changed, skipped = Counter[str](), 0, set[str]()
    with closing(Database(context.settings.database, context.settings.archives)) as database:
        search = Search(database, filters)
        total = sum(map(len, search.results()))
        batches = _batches(database, search, name, version, skipped)
        for (done, found, number), answers in in_order(context.executor, _analyse, batches):
            added = add_results(database, found, answers, name, number, context.job)
            judged = results.as_judged(database, (result["id"] for result in found))
            before = {result["spectrum_id"]: _outcome(result) for result in judged}
            changed += sum(_outcome(result) != before[result["spectrum_id"]] for result in added)
            verdicts.update(result["verdict"] for result in added)
            context.progress(done, total, "Classifying")
    summary = {"added": verdicts.total(), "changed": changed, "verdicts": dict(verdicts)}
    return {"model": name, "version": version, **summary, **({"skipped": len(skipped)} if skipped else {})}


def _batches(
    database: Database, search: Search, name: str, version: int, skipped: set[str]
) -> Iterator[tuple[tuple[int, list[Result], int], tuple[bytes, Spectra]]]:
    """Each is tagged with the results searched so far, its spectra's newest results, and its version.

    `skipped` gathers the spectra of standardised instruments that the version cannot be moved to.
    """
    done, models = 0, Models(database)
    rejudging = Rejudging(database, models, models.get(name, version))
    content = functools.cache(functools.partial(models.content, name))
    for page in search.results(_RESULTS_AT_ONCE):
        done += len(page)
        for number, some in rejudging.sort(page):
            if number is None:
                skipped.update(result["spectrum_id"] for result in some)
                continue
            for found, part in unjudged(database, some, name, number):
                yield (done, found, number), (content(number), part)


def _analyse(task: tuple[bytes, Spectra]) -> list[Answer]:
    model, part = task
    return analyse(part, _loaded(model))


def _outcome(result: Result) -> tuple[str, str | None]:
    return result["verdict"], result["label"]
