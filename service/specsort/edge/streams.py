"""The tables that travel. They are append-only, so their serial order is the outbox."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import sqlalchemy as sa

from specsort.errors import ConflictError
from specsort.store.audit import audit
from specsort.store.checks import check_events
from specsort.store.labels import labels
from specsort.store.results import results
from specsort.store.samples import sample_events, samples
from specsort.store.spectra import spectra


@dataclass(frozen=True)
class Stream:
    table: sa.Table
    # Columns that hold another row's id. A box's rows may refer only to its own.
    references: Mapping[str, sa.Table] = field(default_factory=dict)
    # Columns that mean something only on the box. The hub leaves them empty.
    local: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return str(self.table.name)


RESULTS = Stream(results)
# In the order of sending: a row refers only to its own stream and earlier ones.
STREAMS = [
    RESULTS,
    Stream(labels, {"spectrum_id": spectra}),
    Stream(samples, local=("request_key",)),
    Stream(sample_events, {"sample_id": samples}),
    Stream(check_events, {"hold_id": check_events}),
    Stream(audit),
]


def named(name: str) -> Stream:
    for stream in STREAMS:
        if stream.name == name:
            return stream
    raise ConflictError(f"The hub keeps no {name!r}. Run the same release on the hub and the box.")
