"""What a drop would add to a data set. Nothing is stored."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from specsort.datasets import plots
from specsort.datasets.drops import Drop, Order, check_fit, path_of
from specsort.datasets.material import foresee
from specsort.store.database import Database
from specsort_drivers.formats.references import is_quantity
from specsort_models.errors import DataError
from specsort_models.spectra import MAX_CLASSES, Spectra

_CURVES, _LISTED = 60, 12


def preview(database: Database, dataset: str, order: Order) -> dict[str, Any]:
    """As much as could be read, and the `problem` that stands in the way of storing it."""
    shown: dict[str, Any] = {}
    drop = Drop(database, dataset, order)
    try:
        drop.read()
        shown |= _contents(drop)
        drop.identify()
        shown |= _groups(drop.joined) | _curves(drop.joined) | _quantities(drop.joined)
        check_fit(database, dataset, drop)
        outcome = foresee(database, dataset, drop.sources())
        shown |= {"added": outcome.added, "changed": outcome.changed, "known": outcome.known}
    except DataError as error:
        named = (path for path, _ in drop.files if str(error).startswith((f"{path}: ", f"{path} does not")))
        shown |= {"problem": str(error), "file": next(named, None) if len(drop.files) > 1 else None}
    return shown


def _contents(drop: Drop) -> dict[str, Any]:
    used = set(map(path_of, drop.parts))
    facts = [entry for part in drop.parts for entry in part.metadata]
    columns = list(dict.fromkeys(name for entry in facts for name in entry.get("columns", ())))[:200]
    cells = [entry.get("columns", {}) for entry in facts]
    return {
        "spectra": len(facts),
        "files": len(used),
        "unused": [path for path, _ in drop.files if path not in used],
        "columns": columns,
        "numeric_columns": [h for h in columns if is_quantity(h, [row.get(h, "") for row in cells])],
        "names": [entry.get("name") or entry["file"] for entry in facts[:3]],
        **_curves(max(drop.parts, key=len).replace(labels=None)),
    }


def _quantities(spectra: Spectra) -> dict[str, Any]:
    assert spectra.samples is not None
    found = []
    for name, values in spectra.quantities.items():
        known = np.isfinite(values)
        ends = {"low": values[known].min().item(), "high": values[known].max().item()} if known.any() else {}
        samples = len(set(spectra.samples[known]))
        found.append({"name": name, "unit": spectra.quantity_units.get(name), "samples": samples, **ends})
    return {"quantities": found}


def _curves(spectra: Spectra) -> dict[str, Any]:
    some = spectra[np.unique(np.linspace(0, len(spectra) - 1, _CURVES).astype(int))]
    labels = None if some.labels is None else some.labels.tolist()
    return {"curves": plots.curves(some) | {"labels": labels}, "points": len(spectra.x)}


def _groups(spectra: Spectra) -> dict[str, Any]:
    from specsort_models.assessment.replicates import find_replicates

    assert spectra.labels is not None
    assert spectra.samples is not None
    labels, replicates = spectra.labels.tolist(), find_replicates(spectra)
    if len(sizes := Counter(labels)) > MAX_CLASSES:
        raise DataError(f"There are {len(sizes):,} classes, and the limit is {MAX_CLASSES}. Are they ids?")
    groups = defaultdict[tuple[str, int], list[str]](list)
    for label, group, sample in zip(labels, replicates.groups, spectra.samples.tolist(), strict=True):
        groups[label, group].append(sample)
    samples = Counter(label for label, _ in groups)
    listed = list(groups.items())[:: -(-len(groups) // _LISTED)]
    return {
        "classes": [{"label": k, "spectra": sizes[k], "samples": samples[k]} for k in sorted(sizes)],
        "groups": [
            {"label": label, "spectra": len(ids), "ids": list(dict.fromkeys(ids))[:_LISTED]}
            for (label, _), ids in listed
        ],
        "note": replicates.note,
    }
