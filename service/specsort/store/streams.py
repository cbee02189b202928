"""The tables that travel. They are append-only, so their serial order is the outbox."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec
import orjson
import sqlalchemy as sa

from specsort.errors import ConflictError
from specsort.records import TIMESTAMP_PATTERN
from specsort.store.audit import audit
from specsort.store.checks import check_events
from specsort.store.labels import labels
from specsort.store.results import results
from specsort.store.samples import sample_events, samples
from specsort.store.spectra import spectra
from specsort_models.errors import DataError

Row = dict[str, Any]
Id = Annotated[str, msgspec.Meta(min_length=32, max_length=32)]
Timestamp = Annotated[str, msgspec.Meta(pattern=TIMESTAMP_PATTERN)]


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
SAMPLES = Stream(samples, local=("request_key",))
SAMPLE_EVENTS = Stream(sample_events, {"sample_id": samples})
CHECK_EVENTS = Stream(check_events, {"hold_id": check_events})
# In the order of sending: a row refers only to its own stream and earlier ones.
STREAMS = [
    RESULTS,
    Stream(labels, {"spectrum_id": spectra}),
    SAMPLES,
    SAMPLE_EVENTS,
    CHECK_EVENTS,
    Stream(audit),
]


def named(name: str) -> Stream:
    for stream in STREAMS:
        if stream.name == name:
            return stream
    raise ConflictError(f"The hub keeps no {name!r}. Run the same release on the hub and the box.")


def checked(table: sa.Table, rows: list[Row]) -> list[Row]:
    """The rows, once each has exactly the columns that travel, with values of their types."""
    free = [column.name for column in table.c if isinstance(column.type, sa.JSON)]
    try:
        msgspec.convert(rows, _shape(table), builtin_types=[bytes])
        orjson.dumps([row.get(name) for row in rows for name in free])
    except (msgspec.ValidationError, orjson.JSONEncodeError) as error:
        raise DataError(f"One of the {table.name} is not valid: {error}.") from None
    return rows


def travelling(table: sa.Table) -> list[sa.Column[Any]]:
    """Each database numbers its rows itself."""
    return [column for column in table.c if column.name != "seq"]


@functools.cache
def _shape(table: sa.Table) -> Any:
    fields = []
    for column in travelling(table):
        stored = getattr(column.type, "impl", column.type)
        kind: Any = Row if isinstance(stored, sa.JSON) else stored.python_type
        kind = {"id": Id, "created_at": Timestamp}.get(column.name, kind)
        fields.append((str(column.name), kind | None if column.nullable else kind))
    return list[msgspec.defstruct(table.name, fields, forbid_unknown_fields=True)]  # type: ignore[misc]
