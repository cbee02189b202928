"""Where archived things are, and whether they can be read from there now."""

from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel, Field

from specsort.archive_files import Kind
from specsort.errors import ArchiveError, DroppedError, NotFoundError
from specsort.store import archives, originals, spectra
from specsort.store.database import Connection, Row, reads


class Whereabouts(BaseModel):
    place: Literal["database", "archive", "dropped", "none"]
    archive: str | None = Field(default=None, description="The name of its archive file.")
    problem: str | None = Field(default=None, description="Why it cannot be read now.")


class SpectrumWhereabouts(BaseModel):
    values: Whereabouts
    original: Whereabouts


class ArchiveFile(BaseModel):
    name: str
    kind: Kind
    created_at: str
    oldest: str
    newest: str
    count: int
    bytes: int
    state: Literal["present", "away", "damaged"] = Field(
        description="By its size; `specsort archive` reads it all."
    )


class ArchiveList(BaseModel):
    archives: list[ArchiveFile]
    next: int | None


@reads
def of_spectrum(connection: Connection, spectrum_id: str) -> SpectrumWhereabouts:
    arrival_id = spectra.get(connection, spectrum_id, ArchiveError).arrival_id
    return SpectrumWhereabouts(
        values=_find(connection, "spectra", spectrum_id, lambda: spectra.get(connection, spectrum_id)),
        original=_find(
            connection, "originals", arrival_id, lambda: originals.of_spectrum(connection, spectrum_id)
        ),
    )


@reads
def files(connection: Connection, before: int | None, limit: int) -> ArchiveList:
    rows = archives.files(connection, before, limit + 1)
    shown = [
        ArchiveFile.model_validate(row._asdict() | {"bytes": row.size, "state": _state(connection, row)})
        for row in rows[:limit]
    ]
    return ArchiveList(archives=shown, next=rows[limit - 1].seq if len(rows) > limit else None)


def _find(connection: Connection, kind: Kind, id_: str, read: Callable[[], object]) -> Whereabouts:
    noted = archives.find(connection, kind, [id_]).get(id_)
    name = noted.name if noted and noted.kept is None else None
    try:
        read()
    except DroppedError as error:
        return Whereabouts(place="dropped", problem=str(error))
    except ArchiveError as error:
        return Whereabouts(place="archive", archive=name, problem=str(error))
    except NotFoundError as error:
        return Whereabouts(place="none", problem=str(error))
    return Whereabouts(place="archive" if name else "database", archive=name)


def _state(connection: Connection, row: Row) -> str:
    try:
        return "present" if archives.path_of(connection, row.name).stat().st_size == row.size else "damaged"
    except (ArchiveError, OSError):
        return "away"
