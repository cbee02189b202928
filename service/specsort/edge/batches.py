"""Records on their way to the hub, as MessagePack, which carries bytes as they are."""

import functools
import zlib
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import orjson
import sqlalchemy as sa

from specsort.store.columns import MAX_SERIAL
from specsort.store.models import MAX_VERSION
from specsort_models.errors import DataError

MEDIA_TYPE = "application/vnd.msgpack"
# A longer batch goes in pieces, since one arrival can be larger than any request may be.
PIECE_BYTES = 8 * 2**20
MAX_PIECES = 48
MAX_ROWS = 25_000

Row = dict[str, Any]
Rows = Annotated[list[Row], msgspec.Meta(max_length=MAX_ROWS)]
Id = Annotated[str, msgspec.Meta(min_length=32, max_length=32)]
Serial = Annotated[int, msgspec.Meta(ge=1, le=MAX_SERIAL)]
Timestamp = Annotated[str, msgspec.Meta(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$")]


class ModelFile(msgspec.Struct, frozen=True):
    name: Annotated[str, msgspec.Meta(pattern=r"^\w[\w.@-]{0,199}\Z")]
    version: Annotated[int, msgspec.Meta(ge=1, le=MAX_VERSION)]
    sha256: str
    # Left out until the hub asks for it.
    content: bytes | None = None


class Refusal(msgspec.Struct):
    """Stands in for records that the hub would not take. `id` is that of the last."""

    id: Id
    first: Serial
    last: Serial
    reason: str


class Batch(msgspec.Struct, forbid_unknown_fields=True):
    stream: str
    # The record before these. A hub that does not know it has a gap, and takes nothing.
    after: str | None = None
    rows: Rows = []
    refusal: Refusal | None = None
    # What results bring with them.
    arrivals: Rows = []
    spectra: Rows = []
    axes: Rows = []
    models: Annotated[list[ModelFile], msgspec.Meta(max_length=MAX_ROWS)] = []

    def is_divisible(self) -> bool:
        """An arrival's first results stay together."""
        return len(self.arrivals) + len(self.rows) - len(self.spectra) > 1


class _Hold(msgspec.Struct):
    id: Id
    cause: str
    since: Timestamp


class _Result(msgspec.Struct):
    """What the hub relies on in a result. It may hold more."""

    id: Id
    spectrum_id: Id
    created_at: Timestamp
    instrument: str | None
    sample: str | None
    model: str | None
    model_version: int | None
    verdict: Literal["classified", "ambiguous", "unknown", "bad_scan"]
    label: str | None
    nearest: str | None
    confidence: float | None
    gate_score: float | None
    membership: dict[str, float | None] | None
    reason: str | None
    simulated: bool
    lot: str | None = None
    hold: _Hold | msgspec.UnsetType = msgspec.UNSET


checksum = zlib.crc32


class Packed(NamedTuple):
    body: bytes
    checksum: int


def pack(batch: Batch) -> Packed:
    return Packed(body := msgspec.msgpack.encode(batch), checksum(body))


def decode(body: bytes) -> Batch:
    try:
        return msgspec.msgpack.decode(body, type=Batch)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise DataError(f"This is not a batch of records: {error}.") from None


def checked(table: sa.Table, rows: list[Row]) -> list[Row]:
    """The rows, once each has exactly the columns that travel, with values of their types."""
    free = [column.name for column in table.c if isinstance(column.type, sa.JSON)]
    _check(table.name, rows, _shape(table), [row.get(name) for row in rows for name in free])
    return rows


def checked_results(rows: list[Row]) -> list[Row]:
    _check("results", rows, list[_Result], rows)
    return rows


def travelling(table: sa.Table) -> list[sa.Column[Any]]:
    """Each database numbers its rows itself."""
    return [column for column in table.c if column.name != "seq"]


def _check(what: str, rows: list[Row], shape: Any, kept_as_json: object) -> None:
    try:
        msgspec.convert(rows, shape, builtin_types=[bytes])
        orjson.dumps(kept_as_json)
    except (msgspec.ValidationError, orjson.JSONEncodeError) as error:
        raise DataError(f"One of the {what} is not valid: {error}.") from None


@functools.cache
def _shape(table: sa.Table) -> Any:
    fields = []
    for column in travelling(table):
        stored = getattr(column.type, "impl", column.type)
        kind: Any = Row if isinstance(stored, sa.JSON) else stored.python_type
        kind = {"id": Id, "created_at": Timestamp}.get(column.name, kind)
        fields.append((str(column.name), kind | None if column.nullable else kind))
    return list[msgspec.defstruct(table.name, fields, forbid_unknown_fields=True)]  # type: ignore[misc]
