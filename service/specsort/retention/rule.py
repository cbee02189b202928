"""The rule, and what a service needs in order to carry it out."""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, get_args

from pydantic import BaseModel, Field

from specsort.archive_files import Kind
from specsort.errors import ConflictError
from specsort.settings import Settings
from specsort.store.columns import timestamp

KINDS: tuple[Kind, ...] = get_args(Kind)
COST_OF_DROPPING = (
    "Only what a backup of the hub holds is dropped. If the hub is restored from an earlier backup, the box "
    "sends those results and verdicts again, but what it dropped of them is lost for good."
)

Days = Annotated[
    int | None,
    Field(ge=1, le=36_500, strict=True, description="How long they stay; null keeps them for good."),
]


class Rule(BaseModel, extra="forbid"):
    originals_days: Days = None
    spectra_days: Days = None
    recordings_days: Days = None
    drop: bool = Field(
        default=False,
        strict=True,
        description=f"On a box: drop originals and spectra, and archive only recordings. {COST_OF_DROPPING}",
    )

    def cutoffs(self) -> dict[Kind, str]:
        """For each kind that leaves, the moment before which one is old."""
        days = {kind: getattr(self, f"{kind}_days") for kind in KINDS}
        return {kind: _days_ago(number) for kind, number in days.items() if number}

    def drops(self, kind: Kind) -> bool:
        """Recordings never travel to a hub."""
        return self.drop and kind != "recordings"

    @property
    def needs_folder(self) -> bool:
        return not all(map(self.drops, self.cutoffs()))


def require_means(rule: Rule, settings: Settings) -> None:
    if any(map(rule.drops, rule.cutoffs())) and not settings.hub_url:
        raise ConflictError("Only a box can drop what its hub has, and this service has no hub_url.")
    if rule.needs_folder:
        usable_folder(settings)


def usable_folder(settings: Settings) -> Path:
    """It is never made here: in place of a share that is not connected, it would be on the wrong disk."""
    if (folder := settings.archives) is None:
        raise ConflictError(
            "There is no archive folder. Set archive_folder in the settings file, and restart."
        )
    if not folder.is_dir():
        raise ConflictError(
            f"The archive folder {folder} is not there. Make it, or connect its drive or share."
        )
    if not os.access(folder, os.W_OK | os.X_OK):
        raise ConflictError(f"The service's user cannot write to the archive folder {folder}.")
    return folder


def _days_ago(days: int) -> str:
    return timestamp(datetime.now(UTC) - timedelta(days=days))
