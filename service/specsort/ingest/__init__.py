"""The one way in: analyse what arrived, and store it raw with its results."""

from specsort.ingest.arrival import Arrival, fingerprint
from specsort.ingest.ingest import Ingest
from specsort.ingest.storing import Receipt, new_result

__all__ = ["Arrival", "Ingest", "Receipt", "fingerprint", "new_result"]
