"""Records on their way to the hub, as MessagePack, which carries bytes as they are."""

import zlib
from typing import Annotated, NamedTuple

import msgspec

from specsort.store.columns import MAX_SERIAL
from specsort.store.models import MAX_VERSION
from specsort.store.streams import Id, Row
from specsort_models.errors import DataError

MEDIA_TYPE = "application/vnd.msgpack"
# A longer batch goes in pieces, since one arrival can be larger than any request may be.
PIECE_BYTES = 8 * 2**20
MAX_PIECES = 48
MAX_ROWS = 25_000

Rows = Annotated[list[Row], msgspec.Meta(max_length=MAX_ROWS)]
Serial = Annotated[int, msgspec.Meta(ge=1, le=MAX_SERIAL)]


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
    # The samples and holds that later records or an expiry change. Their verdicts wait.
    unfinished: list[str] = []

    def is_divisible(self) -> bool:
        """An arrival's first results stay together."""
        return len(self.arrivals) + len(self.rows) - len(self.spectra) > 1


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
