"""What would change if another version of a model were active. Nothing is stored."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from specsort.errors import ArchiveError
from specsort.standards.judges import Judges
from specsort.standards.stored import answering
from specsort.store import labels, spectra
from specsort.store.database import Database
from specsort.store.history import Search
from specsort.store.members import NO_CLASS
from specsort.store.models import ModelVersion
from specsort.store.search_keys import text_key
from specsort_models.results import Answer, label_or_verdict

_EXAMPLES = 100


def compare(
    database: Database,
    search: Search,
    judges: Judges,
    active: ModelVersion,
    candidate: ModelVersion,
    limit: int,
) -> dict[str, Any]:
    """Both versions judge the newest `limit` spectra of a search, of those whose values can be read."""
    judged = list(itertools.islice(_judged(database, search, judges, active, candidate), limit))
    amounts = [one.pop("amounts") for one in judged]
    before, after = active.model.quantities, candidate.model.quantities
    changed = [one for one in judged if one["from"] != one["to"]]
    changes = Counter((one["from"], one["to"]) for one in changed)
    labelled = [one for one in judged if one["label"] is not None]
    tallies = {"active": _tally(labelled, "from", active), "candidate": _tally(labelled, "to", candidate)}
    return {
        "model": candidate.name,
        "version": candidate.version,
        "active_version": active.version,
        "dropped_classes": [name for name in active.model.classes if name not in candidate.model.classes],
        "new_classes": [name for name in candidate.model.classes if name not in active.model.classes],
        "dropped_quantities": [name for name in before if name not in after],
        "new_quantities": [name for name in after if name not in before],
        "quantities": [shift for name in after if name in before and (shift := _shift(name, amounts))],
        "spectra": len(judged),
        "changed": len(changed),
        "active": Counter(one["from"] for one in judged),
        "candidate": Counter(one["to"] for one in judged),
        "changes": [{"from": old, "to": new, "count": count} for (old, new), count in changes.most_common()],
        "examples": changed[:_EXAMPLES],
        "labelled": {"spectra": len(labelled), **tallies} if labelled else None,
    }


def _judged(
    database: Database, search: Search, judges: Judges, active: ModelVersion, candidate: ModelVersion
) -> Iterator[dict[str, Any]]:
    before, after = (answering(judges, version) for version in (active, candidate))
    for found in search.spectra(ArchiveError):
        page = [(result, row) for result, row in found if row.y]
        if not (ids := [row.id for _, row in page]):
            continue
        known = {
            row.spectrum_id: row.label
            for row in labels.page(database, active.name, ids, 0, len(ids))
            if row.label != NO_CLASS
        }
        outcomes = {
            row.id: {"from": label_or_verdict(old), "to": label_or_verdict(new), "label": known.get(row.id)}
            | {"amounts": (_amounts(old), _amounts(new))}
            for rows, part in spectra.regroup(row for _, row in page)
            for row, old, new in zip(rows, before(rows, part), after(rows, part), strict=True)
        }
        for result, row in page:
            yield {"spectrum_id": row.id, "result_id": result["id"], "sample": row.sample, **outcomes[row.id]}


def _amounts(answer: Answer) -> dict[str, Any]:
    return {name: each for name, each in answer.get("quantities", {}).items() if each["value"] is not None}


def _shift(name: str, amounts: list[tuple[dict[str, Any], dict[str, Any]]]) -> dict[str, Any] | None:
    """The candidate's values less the active version's, where both give one in the same unit."""
    pairs = [(old[name], new[name]) for old, new in amounts if name in old and name in new]
    if not pairs or pairs[0][0]["unit"] != pairs[0][1]["unit"]:
        return None
    gaps = [new["value"] - old["value"] for old, new in pairs]
    return {
        "name": name,
        "unit": pairs[0][0]["unit"],
        "spectra": len(pairs),
        "mean": fmean(gaps),
        "rms": math.sqrt(fmean(gap**2 for gap in gaps)),
        "largest": max(gaps, key=abs),
        "outside": sum(not old["low"] <= new["value"] <= old["high"] for old, new in pairs),
    }


def _tally(labelled: list[dict[str, Any]], side: str, version: ModelVersion) -> dict[str, int]:
    """A spectrum that gets no class is neither right nor wrong."""
    classified = [one for one in labelled if one[side] in version.model.classes]
    right = sum(text_key(one[side]) == text_key(one["label"]) for one in classified)
    return {"right": right, "wrong": len(classified) - right}
