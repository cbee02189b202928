"""The backup file: a zip whose members are stored as they are, each with its CRC-32.

specsort-backup          the format's number; it comes first, so that a file's first bytes tell
tables/NAME/NUMBER       about 1 MiB of rows: a MessagePack list of lists, with JSON values as text
files/PATH               a file of the data folder
manifest.json            what the backup must hold
"""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath

import msgspec

from specsort.archive_files import BLOCK_BYTES, ZIP_DAMAGE
from specsort_models.errors import DataError
from specsort_models.progress import Progress

FORMAT = 1
MARK, MANIFEST = "specsort-backup", "manifest.json"
_FIRST_NAME_AT = 30


class Table(msgspec.Struct):
    columns: list[str]
    rows: int = 0
    blocks: int = 0


class Manifest(msgspec.Struct):
    release: str
    schema: str
    created_at: str
    # The last result's serial number.
    cursor: int
    tables: dict[str, Table] = {}
    # Each file's modification time, in nanoseconds.
    files: dict[str, int] = {}

    def members(self) -> list[str]:
        blocks = (block_name(name, n) for name, table in self.tables.items() for n in range(table.blocks))
        return [MARK, *blocks, *map(file_name, self.files), MANIFEST]

    def __str__(self) -> str:
        spectra, results = (self.tables[name].rows for name in ("spectra", "results"))
        held = f"{spectra:,} spectra, {results:,} results and {len(self.files):,} files"
        return f"{held}, as of {self.created_at[:19].replace('T', ' ')} UTC"


def block_name(table: str, number: int) -> str:
    return f"tables/{table}/{number:06}"


def file_name(path: str) -> str:
    return f"files/{path}"


def is_backup(path: Path) -> bool:
    """Also true of one that was cut short."""
    with path.open("rb") as file:
        return file.read(_FIRST_NAME_AT + len(MARK))[_FIRST_NAME_AT:] == MARK.encode()


@contextmanager
def open_checked(path: Path, progress: Progress) -> Iterator[tuple[zipfile.ZipFile, Manifest]]:
    """A backup, once every byte of it has been read and found right."""
    if not is_backup(path):
        raise DataError(f"{path} is not a specsort backup, or its start is damaged.")
    with _damage(path):
        archive = zipfile.ZipFile(path)
    with archive:
        with _damage(path):
            number = int(archive.read(MARK))
        if number > FORMAT:
            raise newer(path, f"format {number}")
        with _damage(path):
            manifest = msgspec.json.decode(archive.read(MANIFEST), type=Manifest)
            _check_members(archive, manifest, progress)
        yield archive, manifest


def newer(path: Path, what: str) -> DataError:
    return DataError(f"{path} was made by a newer specsort ({what}); upgrade this one.")


def _check_members(archive: zipfile.ZipFile, manifest: Manifest, progress: Progress) -> None:
    for path in map(PurePath, manifest.files):
        if path.anchor or ".." in path.parts:
            raise ValueError(f"{path} lies outside the data folder")
    members = [archive.getinfo(name) for name in manifest.members()]
    for done, member in enumerate(members):
        progress(done, len(members), "Checking")
        with archive.open(member) as content:  # it compares the checksum at the member's end
            while content.read(BLOCK_BYTES):
                pass


@contextmanager
def _damage(path: Path) -> Iterator[None]:
    try:
        yield
    except ZIP_DAMAGE as error:
        raise DataError(f"{path} is damaged or cut short ({error}). Use another backup.") from error
