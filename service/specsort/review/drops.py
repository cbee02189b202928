"""Classify dropped files, folders and archives: each measurement once, and each file on its own merits."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from specsort.ingest import Arrival, Ingest, fingerprint
from specsort.ingest.corrections import correct_id
from specsort.ingest.ingest import MAX_SPECTRA
from specsort.records import Result
from specsort.review.reclassifying import reclassify
from specsort.store import results
from specsort.store.database import Database
from specsort.store.history import Traced, traced
from specsort.store.models import ModelVersion
from specsort_drivers.formats import ReadOptions, archives, read_bytes
from specsort_drivers.formats.folders import sort_out
from specsort_models.errors import DataError, LimitError
from specsort_models.spectra import Spectra

_TOO_MANY = f"At most {MAX_SPECTRA:,} spectra are taken at a time. Drop fewer."


@dataclass
class Remark:
    file: str
    reason: str


@dataclass
class Outcome:
    results: list[Traced] = field(default_factory=list)
    # Could not be read, or the model cannot use its axis.
    refused: list[Remark] = field(default_factory=list)
    # No measurement, or one that another file holds.
    skipped: list[Remark] = field(default_factory=list)
    # The files that had been stored before.
    repeats: list[str] = field(default_factory=list)


class _File(NamedTuple):
    path: PurePosixPath
    content: bytes


def file_key(digest: str) -> str:
    """An upload with the same key is not stored again, whichever route it comes by."""
    return f"file\n{digest}"


def classify_dropped(
    database: Database,
    ingest: Ingest,
    version: ModelVersion,
    files: Iterable[tuple[str, bytes]],
    options: ReadOptions,
    actor: str,
) -> Outcome:
    """Each file comes with its path below what was dropped, as in "monday/a.spc"."""
    outcome, submitted = Outcome(), []
    for file, parts in _measurements(_unpacked(files, outcome), options, outcome):
        key = file_key(fingerprint(file.path.name, file.content, None, _deciding(file, parts, options)))
        arrival = Arrival(
            parts, version, original=file.content, file_name=str(file.path), actor=actor, key=key
        )
        try:
            submitted.append((str(file.path), parts, ingest.submit([arrival])))
        except DataError as error:
            outcome.refused.append(Remark(str(file.path), str(error)))
    for path, parts, stored in submitted:
        [receipt] = stored.result()
        given = receipt.results
        if receipt.repeat_of:
            outcome.repeats.append(path)
            given = reclassify(database, _latest(database, given), version, parts)
            if options.pattern or options.sample_from:
                given = _renamed(database, given, parts, path, actor)
        if unusable := [result["reason"] for result in given if "error" in result]:
            outcome.refused.append(Remark(path, unusable[0]))
        outcome.results += ({**result, "file": path} for result in traced(database, given))
    return outcome


def _unpacked(files: Iterable[tuple[str, bytes]], outcome: Outcome) -> Iterator[list[_File]]:
    """The loose files, then each archive's. One archive at a time is in memory."""
    sent = [_File(PurePosixPath(path.replace("\\", "/")), content) for path, content in files]
    yield [file for file in sent if not archives.is_archive(file.path.name)]
    for path, content in sent:
        if archives.is_archive(path.name):
            try:
                if not (members := archives.unpack(path.name, content)):
                    raise DataError("It holds no files.")
            except DataError as error:
                outcome.refused.append(_remark(path, error))
            else:
                yield [_File(path / name.lstrip("/"), data) for name, data in members]


def _measurements(
    batches: Iterable[list[_File]], options: ReadOptions, outcome: Outcome
) -> Iterator[tuple[_File, list[Spectra]]]:
    count = 0

    def read(content: bytes, name: str, folder: str) -> list[Spectra]:
        if count > MAX_SPECTRA:
            raise LimitError(_TOO_MANY)
        return read_bytes(content, name, options)

    for files in batches:
        for found in sort_out(((str(path), content) for path, content in sorted(files)), read):
            path = PurePosixPath(found.path)
            if found.remark:
                outcome.skipped.append(_remark(path, found.remark))
            elif found.error:
                outcome.refused.append(_remark(path, found.error))
            elif (count := count + sum(map(len, found.parts))) > MAX_SPECTRA:
                outcome.refused.append(_remark(path, _TOO_MANY))
            else:
                yield _File(path, found.content), list(found.parts)


def _remark(path: PurePosixPath, reason: DataError | str) -> Remark:
    return Remark(str(path), str(reason).removeprefix(f"{path.name}: "))


def _deciding(file: _File, parts: list[Spectra], options: ReadOptions) -> ReadOptions:
    """The options as far as they change the values, since others make no new measurement."""
    plain, rest = ReadOptions(), replace(options, pattern=None, sample_from=None, label_from=None)
    try:
        is_same = rest == plain or _values(parts) == _values(read_bytes(file.content, file.path.name))
    except DataError:
        return rest
    return plain if is_same else rest


def _values(parts: list[Spectra]) -> list[object]:
    return [(part.x_unit, part.y_unit, np.append(part.x, part.y).tobytes()) for part in parts]


def _latest(database: Database, given: list[Result]) -> list[Result]:
    ids = [result["spectrum_id"] for result in given]
    latest = {result["spectrum_id"]: result for result in results.of_spectra(database, ids)}
    return [latest[spectrum_id] for spectrum_id in ids]


def _renamed(
    database: Database, given: list[Result], parts: list[Spectra], path: str, actor: str
) -> list[Result]:
    """A file that is dropped again with a pattern keeps its spectra, under the ids that it has now."""
    samples = [sample for part in parts if part.samples is not None for sample in part.samples.tolist()]
    wrong = [(one, sample) for one, sample in zip(given, samples, strict=True) if one["sample"] != sample]
    with database.write() as connection:
        for result, sample in wrong:
            correct_id(connection, result, sample, path, actor)
    corrected = {one["spectrum_id"]: one for one in _latest(database, [result for result, _ in wrong])}
    return [corrected.get(result["spectrum_id"], result) for result in given]
