"""One file for each event, which appears whole."""

import os
import re
from contextlib import suppress
from typing import Literal

import orjson
from pydantic import Field

from specsort.outputs.sender import OutputSettings, Sender, SendError
from specsort.records import Event, EventType
from specsort.review.exports import event_csv
from specsort.settings import FilePath
from specsort_models.atomic_write import atomic_write

_LONGEST_SAMPLE = 40


class FolderSettings(OutputSettings):
    types: list[EventType] = Field(default=["sample.verdict"], min_length=1)
    folder: FilePath
    format: Literal["csv", "json"] = "csv"

    @property
    def target(self) -> str:
        return str(self.folder)

    def open(self, identity: str | None) -> Sender:
        return FolderSender(self)

    def prepare(self) -> None:
        """Later, a missing folder is a share that is away, and one made in its place would swallow files."""
        with suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)


class FolderSender(Sender):
    def __init__(self, settings: FolderSettings) -> None:
        self._settings, self._folder = settings, settings.folder
        if not (os.path.isdir(self._folder) and os.access(self._folder, os.W_OK | os.X_OK)):  # noqa: PTH112
            cure = "Create it, or connect its drive or share."
            raise SendError(f"{self._folder} is not a folder that this user can write to. {cure}")

    def send(self, event: Event) -> None:
        content = event_csv(event) if self._settings.format == "csv" else orjson.dumps(event)
        try:
            # The LIMS runs as another user.
            with atomic_write(self._folder / f"{file_stem(event)}.{self._settings.format}", 0o666) as file:
                file.write(content)
        except OSError as error:
            raise SendError(f"{self._folder} cannot be written to: {error.strerror}.") from None


def file_stem(event: Event) -> str:
    """It sorts by time, is the same for a repeat, and is safe on any system."""
    about = re.sub(r"[^\w-]+", "-", event["data"].get("sample") or event["type"])[:_LONGEST_SAMPLE]
    return f"{re.sub(r'[-:.]', '', event['created_at'])}_{about}_{event['id']}"
