"""Which version judges a stored spectrum again."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial

from specsort.records import Result
from specsort.standards.judges import Judges
from specsort.store import results, standards
from specsort.store.database import Database, Row
from specsort.store.models import Models, ModelVersion
from specsort_models.model import analyse
from specsort_models.results import Answer, unanswered
from specsort_models.spectra import Spectra


class Rejudging:
    """A version, moved with the standards that were in force when each spectrum was measured.

    A spectrum that got no answer then has the next ones, since those were taken to mend that.
    """

    def __init__(self, database: Database, models: Models, version: ModelVersion) -> None:
        self._database, self._models, self._version = database, models, version
        self._judges = Judges(database, models)
        self._accepted = cache(partial(standards.of_instrument, database))

    def sort(self, found: list[Result]) -> Iterator[tuple[int | None, list[Result]]]:
        """Results by their version's number. None is for those that the version cannot be moved for."""
        stored = results.of_spectra(self._database, {result["spectrum_id"] for result in found})
        numbers = {result["spectrum_id"]: self._number(result) for result in _firsts(stored)}
        groups = defaultdict(list)
        for result in found:
            groups[numbers[result["spectrum_id"]]].append(result)
        return iter(groups.items())

    def _number(self, first: Result) -> int | None:
        if "box" in first and first["model"] and first["model_version"]:
            # Its standards are on the box.
            moved = self._models.get(first["model"], first["model_version"]).model.manifest.transfer
            return None if moved and not self._version.model.manifest.transfer else self._version.version
        accepted = self._accepted(first["instrument"], "accepted") if first["instrument"] else []
        count = sum(row.accepted["at"] <= first["created_at"] for row in accepted)
        if first["verdict"] == "unknown" or "error" in first or "standard" in first:
            count = min(count + 1, len(accepted))
        if not count:
            return self._version.version
        version: int | None = self._judges.move(accepted[count - 1].id, self._version).version
        return version


def answering(judges: Judges, version: ModelVersion) -> Callable[[list[Row], Spectra], list[Answer]]:
    """What a version would say of `spectra.regroup`'s spectra, each as its instrument's standards move it."""
    judge_of = cache(partial(judges.foresee, version=version))

    def answers(rows: list[Row], part: Spectra) -> list[Answer]:
        places, found = defaultdict(list), dict[int, Answer]()
        for at, row in enumerate(rows):
            places[judge_of(row.instrument)].append(at)
        for judge, some in places.items():
            if isinstance(judge, str):
                found |= dict.fromkeys(some, unanswered("no_model", judge, part.simulated))
            else:
                found |= zip(some, analyse(part[some] if len(places) > 1 else part, judge), strict=True)
        return [found[at] for at in range(len(rows))]

    return answers


def _firsts(stored: list[Result]) -> list[Result]:
    return list({result["spectrum_id"]: result for result in reversed(stored)}.values())
