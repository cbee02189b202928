"""A zip archive stands for the folder that it holds."""

import io
import zipfile
import zlib

from specsort_drivers.formats.limits import MAX_UNPACKED_BYTES, check_limit
from specsort_models.errors import LimitError, ReadError

MAX_MEMBERS = 20_000


def is_archive(name: str) -> bool:
    """By its name, since a workbook is a zip too."""
    return name.lower().endswith(".zip")


def unpack(name: str, data: bytes) -> list[tuple[str, bytes]]:
    """Its files, each with its path in the archive."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            check_limit(len(members), MAX_MEMBERS, "files")
            check_limit(sum(each.file_size for each in members), MAX_UNPACKED_BYTES, "bytes when unpacked")
            return [(_name(member).replace("\\", "/"), _content(archive, member)) for member in members]
    except LimitError as error:
        raise LimitError(f"{name}: {error}") from None
    except (zipfile.BadZipFile, zlib.error, RuntimeError, ValueError, EOFError, OverflowError) as error:
        raise ReadError(
            f"{name}: It is damaged, has a password or is packed in an unusual way. Unpack it first."
        ) from error


def _name(member: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 without the flag that says so, and the name may be a class."""
    try:
        return member.filename if member.flag_bits & 0x800 else member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


def _content(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # Only these are unpacked no further than is asked, whatever size the member states.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise NotImplementedError
    with archive.open(member) as content:
        return content.read(member.file_size + 1)
