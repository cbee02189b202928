"""Keep a restored copy of a box away from the hub while its original is at work."""

import threading
import time

from specsort.client import ServiceError
from specsort.edge.hub_client import HubClient
from specsort.store import restores
from specsort.store.database import Database

IS_A_COPY = f"This restored box forwards nothing, as the hub heard from another. {restores.HOW_TO_RESUME}"
_MISSED_CHECK_INS = 3


def require_alone(database: Database, hub: HubClient, interval: float, stopping: threading.Event) -> None:
    """Returns once the hub has not heard from this box for a few of its check-in intervals."""
    began = time.monotonic()
    while (step := restores.pause(database)) == "sending paused":
        watched = time.monotonic() - began
        silent = hub.instructions().silent_seconds
        if silent is None or silent >= max(watched, _MISSED_CHECK_INS * interval):
            restores.advance(database, "original is gone", "hub")
        elif silent < watched:
            restores.advance(database, "original is running", "hub")
        elif stopping.wait(interval / 5):
            raise ServiceError("The box is stopping.")
    if step == "original is running":
        raise ServiceError(IS_A_COPY, 409)
