"""Tell a folder that is empty from a share that is no longer mounted there."""

from collections.abc import Callable
from pathlib import Path

from specsort.store import instrument_names
from specsort.store.database import Database
from specsort_drivers.exports.places import volume_of
from specsort_models.errors import InstrumentError


class Volume:
    def __init__(self, database: Database, instrument: str, folder: Path) -> None:
        self._database, self._instrument, self._folder = database, instrument, folder
        self._known = instrument_names.volume(database, instrument)

    def check(self, holds_files: Callable[[], bool]) -> None:
        """Raises where an empty folder has taken the place of the one that held the files."""
        if (now := volume_of(self._folder)) == self._known:
            return
        if holds_files():
            instrument_names.set_volume(self._database, self._instrument, now)
            self._known = now
        elif self._known:
            raise InstrumentError(
                f"{self._folder} is empty, and is not the folder that held the earlier files. Check that the "
                "share is mounted; files are taken when it returns."
            )
