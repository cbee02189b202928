"""What is handed to ingest."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from specsort.records import CameraObject, Result
from specsort.store import deltas, ledger
from specsort.store.models import ModelVersion
from specsort_models.spectra import Spectra


@dataclass(slots=True)
class Arrival:
    """One request body, file, scan or group of objects."""

    parts: Sequence[Spectra]
    # A model's name stands for its active version. Without a usable one the spectra are stored as unknown.
    model: ModelVersion | str | None
    instrument: str | None = None
    # Replaces the sample ids of `parts`.
    sample: str | None = None
    lot: str | None = None
    original: bytes | None = None
    file_name: str | None = None
    actor: str | None = None
    # An arrival is stored once for each key. A repeat must have the same fingerprint.
    key: str | None = None
    fingerprint: str | None = None
    # For an export: its ledger entry, and when it was written, which can be long before it is taken.
    export: ledger.Entry | None = None
    written_at: str | None = None
    # Stored in place of `original`, so that a later state of the file can build on it.
    packed: deltas.Packed | None = None
    # For a file that went on after it was taken: the results that its first spectra had as pieces.
    completes: Sequence[Result] = ()
    # The id of the open sample that an upload is for.
    sample_id: str | None = None
    # For a camera: the object that each part is the mean of, as `model` saw it.
    objects: Sequence[CameraObject] = ()
    capture_id: str | None = None
    # An upload of an instrument's standards, which no open sample takes.
    of_standards: bool = False
    # An upload that names its instrument. It may be of any time, so no open sample takes it either.
    posted: bool = False


def fingerprint(*parts: object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        content = part if isinstance(part, bytes) else repr(part).encode()
        digest.update(len(content).to_bytes(8))
        digest.update(content)
    return digest.hexdigest()
