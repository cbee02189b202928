"""The files behind a training on captures, for the model's record."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from specsort_models.model.provenance import Source


def capture_sources(data: Path, capture_options: dict[str, Any]) -> "list[Source] | None":
    """None for other data, whose reader notes each file itself."""
    from specsort_drivers.specim import is_capture
    from specsort_models.model.provenance import Source

    if not (capture_options or is_capture(data)):
        return None
    sources = {}
    for given in [data, *(value for value in capture_options.values() if isinstance(value, Path))]:
        # A cube's header, values and references have its name in theirs.
        beside = (path for path in given.parent.iterdir() if given.stem in path.name)
        for path in sorted(given.rglob("*") if given.is_dir() else beside):
            if path.is_file() and path.suffix not in (".specsort", ".html"):
                with path.open("rb") as file:
                    digest = hashlib.file_digest(file, "sha256").hexdigest()
                sources[path] = Source(path.relative_to(given.parent).as_posix(), digest)
    return list(sources.values())
