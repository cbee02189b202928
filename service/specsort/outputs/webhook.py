"""One signed POST for each event, by the Standard Webhooks scheme."""

import base64
import itertools
from contextlib import suppress
from datetime import UTC, datetime

import httpx
import orjson
from pydantic import SecretStr, field_validator
from standardwebhooks import Webhook

from specsort.outputs.sender import Address, OutputSettings, Sender, SendError, trusting, unreachable
from specsort.records import Event
from specsort.settings import FilePath

_TIMEOUT = httpx.Timeout(20, connect=5)
_SHORTEST_KEY = 16
# A reply is read to its end, so that its connection can be used again, unless it is longer than this.
_MOST_CHUNKS = 8


class WebhookSettings(OutputSettings):
    url: SecretStr
    secret: SecretStr
    ca: FilePath | None = None

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: SecretStr) -> SecretStr:
        Address.of(url, ("https", "http"))
        return url

    @field_validator("secret")
    @classmethod
    def _check_secret(cls, secret: SecretStr) -> SecretStr:
        with suppress(ValueError):
            if len(_key(secret)) >= _SHORTEST_KEY:
                return secret
        raise ValueError("it must be whsec_ and a key in base64, such as `openssl rand -base64 32` prints")

    @property
    def target(self) -> str:
        return str(Address.of(self.url))

    @property
    def plain_host(self) -> str | None:
        address = Address.of(self.url)
        return address.host if address.parts.scheme == "http" else None

    def open(self, identity: str | None) -> Sender:
        return WebhookSender(self)


class WebhookSender(Sender):
    def __init__(self, settings: WebhookSettings) -> None:
        self._settings, self._signer = settings, Webhook(_key(settings.secret))
        # A transport of its own, so that no proxy variable diverts verdicts that are meant for the LAN.
        transport = httpx.HTTPTransport(verify=not settings.plain_host and trusting(settings.ca))
        self._http = httpx.Client(transport=transport, timeout=_TIMEOUT, follow_redirects=False)

    def send(self, event: Event) -> None:
        body, now, target = orjson.dumps(event), datetime.now(UTC), self._settings.target
        headers = {
            "content-type": "application/json",
            "user-agent": "specsort",
            "webhook-id": event["id"],
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(event["id"], now, body.decode()),
        }
        url = self._settings.url.get_secret_value()
        try:
            with (
                self._http.stream("POST", url, content=body, headers=headers) as reply,
                suppress(httpx.HTTPError),
            ):
                list(itertools.islice(reply.iter_raw(), _MOST_CHUNKS))
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise unreachable(target, error) from None
        if not reply.is_success:
            status = f"{reply.status_code} {httpx.codes.get_reason_phrase(reply.status_code)}".strip()
            cure = " Redirects are not followed: set url to the final address." if reply.is_redirect else ""
            raise SendError(f"{target} answered {status}.{cure}")

    def close(self) -> None:
        self._http.close()


def _key(secret: SecretStr) -> bytes:
    text = secret.get_secret_value().strip().removeprefix("whsec_")
    return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
