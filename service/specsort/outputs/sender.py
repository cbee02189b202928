"""What the kinds of output share: their settings, and how a courier hands them events."""

import ssl
from abc import ABC, abstractmethod
from collections.abc import Collection
from pathlib import Path
from typing import ClassVar, NamedTuple, cast, get_args
from urllib.parse import SplitResult, urlsplit

from pydantic import BaseModel, Field, SecretStr

from specsort.records import Event, EventType
from specsort_models.errors import SpecsortError

# The type of a test event, which is not on the feed.
TEST = cast(EventType, "test")


class SendError(SpecsortError):
    """Anyone may read it, so it quotes no secret, and nothing that a receiver has sent."""


class Sender(ABC):
    """One connection, for one thread. After a SendError it is closed, and another is opened."""

    @abstractmethod
    def send(self, event: Event) -> None: ...

    def unconfirmed(self, most: int | None = None) -> int:
        """How many of the last events the receiver has yet to confirm. Waits until there are at `most`."""
        return 0

    def close(self) -> None:  # noqa: B027
        """Never waits."""


class OutputSettings(BaseModel, ABC, extra="forbid", hide_input_in_errors=True):
    # The longest pause between attempts, and how long events may gather to share one read of the feed.
    longest_pause: ClassVar[float] = 30.0
    gathering: ClassVar[float] = 0.05

    kind: str
    types: list[EventType] = Field(default=list(get_args(EventType)), min_length=1)

    @property
    @abstractmethod
    def target(self) -> str:
        """Where events go, without any part that may be secret."""

    @property
    def plain_host(self) -> str | None:
        """The host that events go to without TLS."""
        return None

    @abstractmethod
    def open(self, identity: str | None) -> Sender:
        """The identity is this output's alone, and lasts. A trial has none, and must not disturb it."""

    def prepare(self) -> None:
        """Called once, when the output is new."""


class Address(NamedTuple):
    parts: SplitResult
    host: str
    port: int | None

    @classmethod
    def of(cls, url: SecretStr, schemes: Collection[str] = ()) -> "Address":
        """With `schemes`, it is checked. The complaint never quotes it."""
        text = url.get_secret_value()
        try:
            parts = urlsplit(text)
            address = cls(parts, parts.hostname or "", parts.port)
            address.host.encode("idna")
        except ValueError:
            address = cls(urlsplit(""), "", None)
        is_whole = address.host and text.isprintable() and " " not in text
        if schemes and not (is_whole and address.parts.scheme in schemes):
            examples = " or ".join(f"{scheme}://host:port" for scheme in schemes)
            raise ValueError(f"it must begin like {examples}")
        return address

    def __str__(self) -> str:
        return f"{self.parts.scheme}://{self.parts.netloc.rpartition('@')[2]}"


def trusting(ca: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca)
    except OSError:
        raise SendError(f"ca: {ca} is not a readable PEM certificate.") from None


def unreachable(target: str, error: BaseException) -> SendError:
    """Words from the system's error at the root of a library's, whose own may quote the request."""
    root: BaseException | None = error
    while root and not isinstance(root, OSError):
        root = root.__cause__ or root.__context__
    if isinstance(root, ssl.SSLCertVerificationError):
        cure = "Set ca to the authority that signed it, and use a name that it lists."
        return SendError(f"The certificate of {target} is not trusted: {root.verify_message}. {cure}")
    if isinstance(root, ssl.SSLError):
        return SendError(f"TLS with {target} failed ({root.reason}). Check the scheme and port of url.")
    if isinstance(root, TimeoutError):
        return SendError(f"{target} did not answer in time.")
    if isinstance(root, OSError) and root.strerror:
        return SendError(f"{target} cannot be reached: {root.strerror}.")
    return SendError(f"{target} gave no valid answer. Check the scheme and port of url.")
