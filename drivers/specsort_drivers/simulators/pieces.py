"""Writing a file as an instrument's PC does: in place, and not all at once."""

import re
import time
from pathlib import Path


def write_in_pieces(path: Path, content: bytes, pause: float, pieces: int = 4) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    size = -(-len(content) // pieces)
    with path.open("wb", buffering=0) as file:
        for start in range(0, len(content), size):
            time.sleep(pause)
            file.write(content[start : start + size])
    return path


def file_safe(sample: str) -> str:
    """Without the characters that Windows forbids in a file name, or a dot that would hide the file."""
    return re.sub(r'[<>:"/\\|?*\x00-\x1f]|^[.~]', "-", sample[:60])
