"""Numba keeps compiled kernels beside the source or in the user's home, and fails where it can do neither."""

import atexit
import os
from pathlib import Path


def ensure_a_folder() -> None:
    """Give an account without a home a private folder for this run. Call it before Numba is imported."""
    places = Path(__file__).parent, os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~")  # noqa: PTH111
    if "NUMBA_CACHE_DIR" in os.environ or any(os.access(place, os.W_OK) for place in places):
        return
    import tempfile

    folder = tempfile.TemporaryDirectory(prefix="specsort-kernels-", ignore_cleanup_errors=True)
    os.environ["NUMBA_CACHE_DIR"] = folder.name
    atexit.register(folder.cleanup)
