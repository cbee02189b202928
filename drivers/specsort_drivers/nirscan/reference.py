"""A white reference: a scan of a reflectance standard, and when it was taken."""

import base64
import json
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from specsort_drivers.nirscan.device import Device
from specsort_drivers.nirscan.errors import ScanError
from specsort_drivers.nirscan.scan import Scan
from specsort_drivers.nirscan.settings import Settings
from specsort_models.errors import ReadError


@dataclass(frozen=True)
class WhiteReference:
    scan: Scan
    taken_at: datetime

    @classmethod
    def take(cls, device: Device, settings: Settings) -> Self:
        scan = device.scan(settings)
        if (scan.counts <= 0).any():
            raise ScanError("Part of the reference is dark. Cover the window with the white standard.")
        return cls(scan, datetime.now(UTC))

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        try:
            saved = json.loads(text)
            taken_at = datetime.fromisoformat(saved["taken_at"]).astimezone(UTC)
            return cls(Scan.decode(base64.b64decode(saved["scan"])), taken_at)
        except (ValueError, TypeError, KeyError) as error:
            raise ReadError("This is not a white reference saved by specsort, or it is damaged.") from error

    def to_json(self) -> str:
        scan = base64.b64encode(self.scan.blob).decode()
        return json.dumps({"taken_at": self.taken_at.isoformat(), "scan": scan})

    @property
    def age_seconds(self) -> float:
        return (datetime.now(UTC) - self.taken_at).total_seconds()
