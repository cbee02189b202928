"""Work out an old result again, from its original file and the exact model version."""

import hashlib
import io
import math
import zipfile
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from specsort.errors import ArchiveError, ConflictError, NotFoundError
from specsort.ingest.bodies import parse_body
from specsort.records import Result, withhold
from specsort.store import originals, results, spectra
from specsort.store.database import Database
from specsort.store.models import Models, ModelVersion, digest
from specsort_drivers.exports.tables import read_export
from specsort_drivers.formats import ReadOptions, read_bytes
from specsort_models.errors import DataError
from specsort_models.model import analyse
from specsort_models.results import Answer
from specsort_models.spectra import Spectra

# A later release may word a reason differently, and release 0.1 kept no `doubt`.
_COMPARED = [name for name in Answer.__annotations__ if name not in ("reason", "doubt")]
# Another processor, or another batch size, adds in another order.
_TOLERANCE = 1e-6


def explain(database: Database, models: Models, result_id: str) -> dict[str, Any]:
    """Pictures of an answer, from the version that gave it."""
    result, spectrum, version = _judged(database, models, result_id)
    if "error" in result:
        raise ConflictError(f"No model judged this spectrum. {result['reason']}")
    model = version.model
    units = {"x_unit": model.x_unit or spectrum.x_unit, "y_unit": model.y_unit or spectrum.y_unit}
    return model.explain(spectrum) | units


def recompute(database: Database, models: Models, result_id: str) -> dict[str, Any]:
    result, spectrum, version = _judged(database, models, result_id)
    original = reread = note = None
    try:
        name, original = originals.of_spectrum(database, result["spectrum_id"])
        parts = (
            _read_file(original, name, spectrum) if name else [parse_body(original, version.model).spectra]
        )
        reread = next(_matches(parts, spectrum), None)
    except ArchiveError as error:
        note = str(error)
    except (NotFoundError, DataError):
        pass  # a camera's object has no file of its own, and a table may have needed reading options
    # Release 0.1 recorded a vote only where it went against the mean, and with the spectrum.
    voted = "object" in result and result["object"].get("voted", "doubt" in spectrum.metadata[0])
    measured = spectrum if reread is None else reread.replace(simulated=spectrum.simulated)
    votes = [result["object"]["shares"]] if voted else []
    with database.read() as connection:
        [judged] = results.as_judged(connection, [result_id])
    [answer] = analyse(measured, version.model, votes)
    if differences := _differences(judged, answer):
        # Release 0.1 interpolated an axis that is the model's own, rounded. A nudged one still is.
        # Points that it hit exactly stay, or a NaN beside them would spread.
        nudged = np.where(np.isin(measured.x, version.model.x), measured.x, np.nextafter(measured.x, np.inf))
        [earlier] = analyse(measured.replace(x=nudged), version.model, votes)
        if not _differences(judged, earlier):
            answer, differences = earlier, []
    shown = withhold(answer) if result["held"] else answer
    return {
        "same": not differences,
        "source": "stored values" if reread is None else "original",
        "note": note,
        "differences": differences,
        "stored": result,
        "recomputed": {**shown, "model": version.name, "model_version": version.version},
        "original_sha256": original and hashlib.sha256(original).hexdigest(),
        "model_sha256": digest(database, version.name, version.version),
    }


def _judged(database: Database, models: Models, result_id: str) -> tuple[Result, Spectra, ModelVersion]:
    result = results.get(database, result_id)
    if result["model"] is None or result["model_version"] is None:
        raise ConflictError(f"No model judged this spectrum. {result['reason']}")
    [(_, spectrum)] = spectra.regroup([spectra.get(database, result["spectrum_id"])])
    return result, spectrum, models.get(result["model"], result["model_version"])


def _read_file(original: bytes, name: str, stored: Spectra) -> list[Spectra]:
    options, facts = ReadOptions(x_unit=stored.x_unit, y_unit=stored.y_unit), stored.metadata[0]
    if not (name.endswith(".zip") and "dropped_scan" in facts):
        return read_export(original, name, options).parts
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


def _differences(stored: Mapping[str, Any], fresh: Answer) -> list[str]:
    return [name for name in _COMPARED if not _same(stored.get(name), fresh.get(name))]


def _same(stored: Any, fresh: Any) -> bool:
    if isinstance(stored, Mapping) and isinstance(fresh, Mapping):
        return stored.keys() == fresh.keys() and all(_same(stored[name], fresh[name]) for name in stored)
    if isinstance(stored, float) and isinstance(fresh, float):
        return math.isclose(stored, fresh, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    # JSON stores a number that is not finite as null.
    return bool(stored == fresh) or (stored is None and isinstance(fresh, float) and not math.isfinite(fresh))
