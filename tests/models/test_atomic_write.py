import os
import sys

import pytest

from specsort_models.atomic_write import atomic_write


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot sync a folder")
def test_the_content_reaches_the_disk_and_then_the_name(tmp_path, monkeypatch):
    path, synced = tmp_path / "a", []
    monkeypatch.setattr(os, "fsync", lambda opened: synced.append((os.fstat(opened).st_ino, path.exists())))
    with atomic_write(path) as file:
        file.write(b"a")
    assert synced == [(path.stat().st_ino, False), (tmp_path.stat().st_ino, True)]
