"""Find the files in a folder tree that are new or changed, and have stopped changing.

It polls, because file events miss writes on the SMB shares that lab PCs export to. It only ever reads.

Each poll checks the folders' times and the latest files. A sweep of every file is followed by a rest of
many times its length, and at most half an hour.
"""

import os
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from specsort_drivers.exports.places import leads_elsewhere

Signature = tuple[int, int]  # size, and modification time in nanoseconds

MAX_FILE_BYTES = 64 * 2**20

# A sweep looks at every file; a glance only at the folders' times.
_REST_AFTER_SWEEP = 400
_REST_AFTER_GLANCE = 100
# Overwriting a file does not touch its folder's time, so the latest files are checked at every poll.
_LATEST_FILES = 50
# Folder times can be this coarse, so a file made just after a listing may leave its folder's unchanged.
_CLOCK_TICK_SECONDS = 2.0


@dataclass(frozen=True)
class Export:
    # Below the root, with forward slashes, and always valid Unicode.
    path: str
    location: Path
    signature: Signature
    steady_since: float


def signature_of(location: str | Path) -> Signature:
    status = os.stat(location)  # noqa: PTH116 - building a Path costs more than the call
    return status.st_size, status.st_mtime_ns


class _Pace:
    """Rests many times as long as a pass takes: a small folder is searched at every poll, and a huge one
    costs a fixed sliver of a core.
    """

    def __init__(self, rest: float, longest_seconds: float) -> None:
        self._rest, self._longest = rest, longest_seconds
        self._took = self.due = 0.0

    def passed(self, started: float) -> None:
        # The quicker of two passes counts, or one stall of a share would silence the bench for long.
        before, self._took = self._took, time.monotonic() - started
        self.due = started + min(self._rest * min(before, self._took), self._longest)


class FolderScanner:
    def __init__(self, root: Path, ignores: Callable[[str], bool], handled: dict[str, Signature]) -> None:
        """`handled` holds the files that were dealt with before, oldest first."""
        self._root, self._ignores, self._handled = root, ignores, handled
        self._latest = deque(handled, _LATEST_FILES)
        self._waiting: dict[str, Export] = {}
        self._folder_times: dict[str, int] = {}
        self._list_again_at: dict[str, float] = {}
        self._sweeps, self._glances = _Pace(_REST_AFTER_SWEEP, 1800), _Pace(_REST_AFTER_GLANCE, 30)
        # Subfolders that could not be listed and links that lead nowhere, with the reason.
        self.closed_folders: dict[str, str] = {}

    def poll(self) -> list[Export]:
        """Every file that is not yet handled. Raises OSError if the root cannot be listed."""
        os.scandir(self._root).close()
        started, before = time.monotonic(), self._folder_times.copy()
        if started >= self._sweeps.due:
            self._folder_times, self.closed_folders = {}, {}
            self._search("", every_file=True)
            self._sweeps.passed(started)
        elif started >= self._glances.due:
            self._glance(started)
        if self._folder_times != before:
            changed = (folder for folder, seen in self._folder_times.items() if before.get(folder) != seen)
            self._list_again_at |= dict.fromkeys(changed, time.monotonic() + _CLOCK_TICK_SECONDS)
        for path in {*self._latest, *self._waiting}:
            self._check(
                path, self._waiting[path].location if path in self._waiting else f"{self._root}/{path}"
            )
        return list(self._waiting.values())

    def mark_handled(self, export: Export) -> None:
        """Stop reporting the file until it changes."""
        self._handled[export.path] = export.signature
        self._waiting.pop(export.path, None)
        if export.path not in self._latest:
            self._latest.append(export.path)

    def _glance(self, started: float) -> None:
        changed = {folder for folder, seen in self._folder_times.items() if self._time_of(folder) != seen}
        self._glances.passed(started)
        doubtful = {folder for folder, due in self._list_again_at.items() if due <= started}
        for folder in changed | doubtful:
            self._list_again_at.pop(folder, None)
            self._search(folder, every_file=False)

    def _time_of(self, folder: str) -> int:
        try:
            return signature_of(f"{self._root}/{folder}")[1]
        except OSError:
            return -1

    def _search(self, top: str, *, every_file: bool) -> None:
        folders = [top]
        while folders:
            folder = folders.pop()
            self._folder_times[folder] = self._time_of(folder)
            try:
                with os.scandir(f"{self._root}/{folder}") as entries:
                    for entry in entries:
                        path = folder + entry.name
                        if entry.is_symlink() and not self._follows(path, entry):
                            continue
                        if entry.is_dir():
                            if f"{path}/" not in self._folder_times and not entry.name.startswith((".", "$")):
                                folders.append(f"{path}/")
                        elif (every_file or path not in self._handled) and self._is_export(path, entry):
                            self._check(_printable(path), entry.path)
            except FileNotFoundError:
                del self._folder_times[folder]
            except OSError as error:
                self.closed_folders[_printable(folder)] = f"The folder cannot be listed: {error.strerror}."

    def _follows(self, path: str, link: os.DirEntry[str]) -> bool:
        try:
            link.stat()
        except OSError as error:
            if not self._ignores(link.name):
                self.closed_folders[_printable(path)] = f"The link cannot be followed: {error.strerror}."
            return False
        return not link.is_dir() or leads_elsewhere(Path(link.path), self._root)

    def _is_export(self, path: str, entry: os.DirEntry[str]) -> bool:
        return path in self._handled or (entry.is_file() and not self._ignores(entry.name))

    def _check(self, path: str, location: str | Path) -> None:
        try:
            signature = signature_of(location)
        except OSError:
            signature = None
        if signature is None or signature == self._handled.get(path):
            self._waiting.pop(path, None)
        elif path not in self._waiting or self._waiting[path].signature != signature:
            self._waiting[path] = Export(path, Path(location), signature, time.monotonic())


def _printable(path: str) -> str:
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")
