"""What can be made to go wrong."""

from collections import deque
from enum import Enum, auto


class WireFault(Enum):
    """Strikes one request or its reply."""

    BUSY = auto()
    BAD_CHECKSUM = auto()  # USB has none that the host sees, so there the reply's header is damaged
    DAMAGED_REQUEST = auto()  # UART only
    SHORT_READ = auto()
    NO_REPLY = auto()
    LATE_REPLY = auto()  # arrives just before the reply to the next request
    UNPLUG = auto()


class ScanFault(Enum):
    """Strikes one scan. Each leaves the old data in place, and the lamp on."""

    FAILED = auto()
    STALE = auto()  # sets no error
    STALE_WITH_NEW_INDEX = auto()
    ENDLESS = auto()  # until the unit is restarted


class Faults:
    def __init__(self) -> None:
        self._wire: deque[WireFault | None] = deque()
        self._scans: deque[ScanFault | None] = deque()

    def inject(self, fault: WireFault | ScanFault, *, after: int = 0, times: int = 1) -> None:
        """Let `after` requests, or scans, pass, and then strike `times` in a row."""
        if isinstance(fault, WireFault):
            self._wire.extend([None] * after + [fault] * times)
        else:
            self._scans.extend([None] * after + [fault] * times)

    def clear(self) -> None:
        self._wire.clear()
        self._scans.clear()

    def for_request(self) -> WireFault | None:
        return self._wire.popleft() if self._wire else None

    def for_scan(self) -> ScanFault | None:
        return self._scans.popleft() if self._scans else None
