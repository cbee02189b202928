"""Work out an old result again, from its original file and the exact model version."""

import hashlib
import io
import math
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from specsort.errors import ConflictError, NotFoundError
from specsort.ingest import judge
from specsort.service import Service
from specsort.store import results, spectra
from specsort.store.models import ModelVersion
from specsort.store.results import Result
from specsort_drivers.formats import ReadOptions, read_bytes
from specsort_models.errors import DataError
from specsort_models.runtime import Model
from specsort_models.spectra import Spectra

_COMPARED = ("verdict", "label", "nearest", "confidence", "gate_score", "membership", "typicality", "noise")
# Another processor, or another batch size, adds in another order.
_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Case:
    result: Result
    spectrum: Spectra
    version: ModelVersion


def case_of(service: Service, result_id: str) -> Case:
    with service.database.read() as connection:
        result = results.get(connection, result_id)
        [(_, spectrum)] = spectra.regroup([spectra.get(connection, result["spectrum_id"])])
    if result["model_version"] is None:
        raise ConflictError(f"No model judged this spectrum. {result['reason']}")
    return Case(result, spectrum, service.models.get(result["model"], result["model_version"]))


def recompute(service: Service, case: Case, read_json: Callable[[bytes, Model], Spectra]) -> dict[str, Any]:
    """`read_json` reads an original that was a request's body rather than a file."""
    original = reread = None
    # A camera's object has no file of its own, and a table may have needed reading options.
    with suppress(NotFoundError, DataError):
        with service.database.read() as connection:
            name, original = spectra.original(connection, case.result["spectrum_id"])
        parts = (
            _read_file(original, name, case.spectrum) if name else [read_json(original, case.version.model)]
        )
        reread = next(_matches(parts, case.spectrum), None)
    [answer] = judge(case.spectrum if reread is None else reread, case.version)
    differences = [name for name in _COMPARED if not _same(case.result.get(name), answer.get(name))]
    return {
        "same": not differences,
        "source": "stored values" if reread is None else "original",
        "differences": differences,
        "stored": case.result,
        "recomputed": answer,
        "original_sha256": original and hashlib.sha256(original).hexdigest(),
        "model_sha256": hashlib.sha256(
            service.models.content(case.version.name, case.version.version)
        ).hexdigest(),
    }


def _read_file(original: bytes, name: str, stored: Spectra) -> list[Spectra]:
    options, facts = ReadOptions(x_unit=stored.x_unit, y_unit=stored.y_unit), stored.metadata[0]
    if not (name.endswith(".zip") and "dropped_scan" in facts):
        return read_bytes(original, name, options)
    # A NIRscan's spectrum is the mean of the scans that it kept.
    with zipfile.ZipFile(io.BytesIO(original)) as archive:
        kept = [each for number, each in enumerate(archive.namelist(), 1) if number != facts["dropped_scan"]]
        scans = [read_bytes(archive.read(each), each, options)[0] for each in kept]
    return [scans[0].replace(y=np.mean([scan.y for scan in scans], axis=0))]


def _matches(parts: list[Spectra], stored: Spectra) -> Iterator[Spectra]:
    """The spectra of a file that are, value for value, the stored one."""
    for part in parts:
        if np.array_equal(part.x, stored.x):
            equal = (part.y == stored.y) | (np.isnan(part.y) & np.isnan(stored.y))
            yield from (part[np.array([index])] for index in np.flatnonzero(equal.all(axis=1)))


def _same(stored: Any, fresh: Any) -> bool:
    if isinstance(stored, Mapping) and isinstance(fresh, Mapping):
        return stored.keys() == fresh.keys() and all(_same(stored[name], fresh[name]) for name in stored)
    if isinstance(stored, float) and isinstance(fresh, float):
        return math.isclose(stored, fresh, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    # JSON stores a number that is not finite as null.
    return bool(stored == fresh) or (stored is None and isinstance(fresh, float) and not math.isfinite(fresh))
