"""A box's calls to its hub. None is retried here; each is safe to repeat."""

import ssl
from importlib import metadata
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from specsort.client import Client, ServiceError
from specsort.edge import batches
from specsort.edge.batches import MAX_PIECES, PIECE_BYTES, Batch, Packed
from specsort.edge.messages import PROTOCOL, Assignment, BatchReceipt, BoxReport, Instructions, RecordIds
from specsort.errors import ConfigError
from specsort.settings import Settings

RELEASE = metadata.version("specsort")
_TIMEOUT = httpx.Timeout(60, connect=5)
_WRITE_BYTES = 2**19

Reply = TypeVar("Reply", bound=BaseModel)


class HubClient:
    def __init__(self, settings: Settings) -> None:
        if not (settings.hub_url and settings.hub_key):
            raise ConfigError("An edge box needs both hub_url and hub_key.")
        if settings.hub_url.username or settings.hub_url.query:
            raise ConfigError("hub_url takes only an address, such as https://hub.example:8000.")
        self.url = str(settings.hub_url).rstrip("/").removesuffix("/api/v1")
        key, trusted = settings.hub_key.get_secret_value().strip(), _trusted(settings)
        if not (key and key.isascii() and key.isprintable()):
            raise ConfigError(
                "hub_key is not a key. Make one on the hub: specsort keys create NAME --role edge"
            )
        self._client = Client(self.url, key, timeout=_TIMEOUT, retry_seconds=0, verify=trusted)
        # The checksum of a long batch and how many of its pieces the hub has, to go on after a break.
        self._begun = 0, 0

    def instructions(self) -> Instructions:
        """What the hub has for this box, without checking in."""
        return _compatible(self._ask(Instructions, "GET", "/hub/orders"))

    def check_in(self, report: BoxReport) -> Instructions:
        return _compatible(self._ask(Instructions, "POST", "/hub/check-in", json=report.model_dump()))

    def known(self, ids: dict[str, str]) -> dict[str, str]:
        """Those of the records that the hub has dealt with."""
        return self._ask(RecordIds, "POST", "/hub/known", json={"ids": ids}).ids

    def model_file(self, assigned: Assignment) -> bytes:
        return self._client.request("GET", f"/hub/models/{assigned.name}/{assigned.version}").content

    def send(self, batch: Batch | Packed) -> BatchReceipt:
        body, checksum = batches.pack(batch) if isinstance(batch, Batch) else batch
        earlier = (len(body) - 1) // PIECE_BYTES
        if earlier >= MAX_PIECES:
            raise ServiceError(f"An arrival may take at most {MAX_PIECES * PIECE_BYTES >> 20} MiB.", 413)
        for index in range(self._begun[1] if self._begun[0] == checksum else 0, earlier):
            self._client.request("PUT", f"/hub/pieces/{index}", **_piece(body, index))
            self._begun = checksum, index + 1
        self._begun = 0, 0
        query = {"protocol": PROTOCOL, "pieces": earlier, "crc32": checksum}
        return self._ask(BatchReceipt, "POST", "/hub/batches", params=query, **_piece(body, earlier))

    def close(self) -> None:
        self._client.close()

    def _ask(self, kind: type[Reply], method: str, path: str, **sent: Any) -> Reply:
        try:
            return kind.model_validate_json(self._client.request(method, path, **sent).content)
        except ValidationError:
            # A proxy's or a login page's 200 is no receipt.
            raise ServiceError(f"What answers at {self.url} is not a specsort hub. Check hub_url.") from None


def _compatible(instructions: Instructions) -> Instructions:
    if instructions.protocol != PROTOCOL:
        raise ServiceError("The hub's release and this one cannot work together. Upgrade the older.", 409)
    if "backed_up" not in instructions.model_fields_set:  # the first release, which takes only its own boxes
        raise ServiceError("The hub's release is too old for this box's records. Upgrade the hub.", 409)
    return instructions


def _piece(body: bytes, index: int) -> dict[str, Any]:
    """A request's content in small parts, as httpx copies what is left of a part after each write."""
    piece = memoryview(body)[index * PIECE_BYTES : (index + 1) * PIECE_BYTES]
    return {
        "content": (bytes(piece[at : at + _WRITE_BYTES]) for at in range(0, len(piece), _WRITE_BYTES)),
        "headers": {"Content-Type": batches.MEDIA_TYPE, "Content-Length": str(len(piece))},
    }


def _trusted(settings: Settings) -> ssl.SSLContext | bool:
    if settings.hub_ca is None:
        return True
    file = settings.locate(settings.hub_ca)
    try:
        return ssl.create_default_context(cafile=file)
    except OSError as error:
        raise ConfigError(f"hub_ca: {file} is not a readable PEM certificate ({error.strerror}).") from None
