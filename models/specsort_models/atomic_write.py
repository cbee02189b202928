"""Write a file so that it is either whole and on the disk, or absent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_write(path: Path, mode: int = 0o600) -> Iterator[BinaryIO]:
    """By default only its owner may read it. A draft that a killed run leaves is replaced by the next."""
    draft = path.parent / f".{path.name}.partial"
    draft.unlink(missing_ok=True)
    draft.touch(mode, exist_ok=False)
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
