"""A small client of the REST API."""

import io
import os
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import httpx
import numpy as np
import orjson
import stamina
from numpy.typing import ArrayLike

from specsort_models.errors import SpecsortError
from specsort_models.spectra import Spectra, as_floats, as_spectra
from specsort_models.spectra.frames import Frame, is_frame

if TYPE_CHECKING:
    from specsort_models.model import Model

Record = dict[str, Any]
_WORTH_RETRYING = {408, 429, 502, 503, 504}
_WAIT_SECONDS = 2

# With structlog installed, stamina would print each retry among the calling script's own output.
stamina.instrumentation.set_on_retry_hooks([stamina.instrumentation.LoggingOnRetryHook])


class ServiceError(SpecsortError):
    """A refusal, with the service's own words. `status` is None where the service could not be reached."""

    def __init__(self, message: str, status: int | None = None, problem: Record | None = None) -> None:
        super().__init__(message)
        self.status, self.problem = status, problem or {}


class Client(AbstractContextManager["Client"]):
    """Reads, classifications and scans are retried for `retry_seconds`, and a retry is never stored twice.

    The key defaults to the variable SPECSORT_API_KEY.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        key: str | None = None,
        *,
        timeout: float | httpx.Timeout = 120.0,
        retry_seconds: float = 10.0,
        verify: Any = True,
    ) -> None:
        key = key or os.environ.get("SPECSORT_API_KEY")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        root = url.rstrip("/").removesuffix("/api/v1")
        self._http = httpx.Client(base_url=f"{root}/api/v1", headers=headers, timeout=timeout, verify=verify)
        self._retry_seconds = retry_seconds
        self._takes_npy = True

    def classify(
        self,
        model: str,
        spectra: Spectra | ArrayLike,
        *,
        sample: str | None = None,
        lot: str | None = None,
        instrument: str | None = None,
        idempotency_key: str | None = None,
    ) -> list[Record]:
        """Store and classify `Spectra`, a frame, or an array on the model's axis."""
        if is_frame(spectra):
            frame = Frame(spectra)
            spectra = frame.y if frame.x is None else as_spectra(spectra)
        if isinstance(spectra, Spectra):
            body: Record = {
                name: getattr(spectra, name) for name in ("x", "y", "x_unit", "y_unit", "simulated")
            }
            body["sample"] = sample or (None if spectra.samples is None else spectra.samples.tolist())
        else:
            body = {"y": as_floats(spectra, "y"), "sample": sample}
        if lot:
            body["lot"] = lot
        path, key = _path("models", model, "classify"), idempotency_key or uuid.uuid4().hex

        def send(media_type: str, content: bytes) -> list[Record]:
            headers = {"Content-Type": media_type, "Idempotency-Key": key}
            return self._results(path, content=content, headers=headers, params=_from(instrument))

        if self._takes_npy:
            try:
                return send("application/x-npy", _as_npy(**body))
            except ServiceError as error:
                # Release 0.1 takes only JSON, and a key that was first used with it belongs to that body.
                if str(error).startswith("Invalid JSON"):
                    self._takes_npy = False
                elif error.status != httpx.codes.CONFLICT:
                    raise
        return send("application/json", _as_json(body))

    def classify_files(
        self, model: str, *files: str | os.PathLike[str], instrument: str | None = None, **options: str
    ) -> list[Record]:
        """Store and classify instrument files. Takes `sample`, `lot` and the options of `specsort.read`."""
        sent = [("file", (Path(file).name, Path(file).read_bytes())) for file in files]
        return self._results(
            _path("models", model, "classify"), files=sent, data=options, params=_from(instrument)
        )

    def scan(self, instrument: str, *, idempotency_key: str | None = None, **wanted: str) -> list[Record]:
        """Have an instrument measure. Takes the route's fields, such as `sample`."""
        headers = {"Idempotency-Key": idempotency_key or uuid.uuid4().hex}
        return self._results(_path("instruments", instrument, "scans"), json=wanted, headers=headers)

    def results(self, after: int | str = 0, *, follow: bool = False) -> Iterator[Record]:
        """Every result after a cursor, oldest first. With `follow` it waits for more, for ever."""
        for page in self._pages("/results", "results", after, follow):
            yield from page["results"]

    def feed(
        self, after: int | str = 0, *, types: Iterable[str] = (), follow: bool = False
    ) -> Iterator[Record]:
        """Every event after a cursor, of these types or of all. To go on later, keep an event's `cursor`."""
        wanted = [types] if isinstance(types, str) else list(types)
        for page in self._pages("/feed", "events", after, follow, type=wanted, wait=_WAIT_SECONDS * follow):
            for event, cursor in zip(page["events"], page["cursors"], strict=True):
                yield event | {"cursor": cursor}

    def spectrum(self, spectrum_id: str) -> Spectra:
        stored = self.request("GET", _path("spectra", spectrum_id)).json()
        return Spectra(
            stored["x"],
            np.array(stored["y"], dtype=np.float64),
            samples=stored["sample"],
            metadata=[stored["metadata"]],
            **{name: stored[name] for name in ("x_unit", "y_unit", "simulated")},
        )

    def original(self, spectrum_id: str) -> bytes:
        return self.request("GET", _path("spectra", spectrum_id, "original")).content

    def models(self) -> list[Record]:
        return list(self.request("GET", "/models").json()["models"])

    def instruments(self) -> list[Record]:
        return list(self.request("GET", "/instruments").json()["instruments"])

    def put_model(self, name: str, model: "Model | str | os.PathLike[str]") -> int:
        """Add a model, or a model file, as the name's next version, and return its number."""
        content = Path(model).read_bytes() if isinstance(model, str | os.PathLike) else model.to_bytes()
        return int(self.request("PUT", _path("models", name), content=content).json()["version"])

    def activate(self, name: str, version: int, reason: str | None = None) -> None:
        self.request("POST", _path("models", name, "activate"), json={"version": version, "reason": reason})

    def roll_back(self, name: str, reason: str | None = None) -> int:
        """Return to the version that was active before, and give its number."""
        reply = self.request("POST", _path("models", name, "rollback"), json={"reason": reason})
        return int(reply.json()["active_version"])

    def request(self, method: str, path: str, *, repeatable: bool = False, **sent: Any) -> httpx.Response:
        """Call any route under /api/v1. A GET, or a call that is safe to repeat, is retried."""
        patient = (repeatable or method == "GET") and self._retry_seconds > 0
        limits: Record = {"attempts": None, "timeout": self._retry_seconds} if patient else {"attempts": 1}
        return stamina.RetryingCaller(wait_max=2.0, **limits)(_may_pass, self._send, method, path, sent)

    def close(self) -> None:
        self._http.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _pages(self, path: str, listed: str, after: int | str, follow: bool, **more: Any) -> Iterator[Record]:
        while True:
            page = self.request("GET", path, params={"after": after, "limit": 1000, **more}).json()
            after = page["next"]
            yield page
            if not page[listed]:
                if not follow:
                    return
                time.sleep(0 if more.get("wait") else 0.5)

    def _results(self, path: str, **sent: Any) -> list[Record]:
        return list(self.request("POST", path, repeatable=True, **sent).json()["results"])

    def _send(self, method: str, path: str, sent: Record) -> httpx.Response:
        try:
            reply = self._http.request(method, path, **sent)
        except httpx.TransportError as error:
            raise ServiceError(f"No answer from {self._http.base_url}: {error}") from error
        if reply.is_success:
            return reply
        problem = reply.json() if reply.headers.get("content-type") == "application/problem+json" else {}
        raise ServiceError(problem.get("detail", reply.reason_phrase), reply.status_code, problem)


def _as_json(fields: Record) -> bytes:
    return orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY)


def _as_npy(y: ArrayLike, **fields: Any) -> bytes:
    body = io.BytesIO()
    np.save(body, y)
    body.write(_as_json(fields))
    return body.getvalue()


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, ServiceError) and (error.status is None or error.status in _WORTH_RETRYING)


def _from(instrument: str | None) -> dict[str, str] | None:
    return {"instrument": instrument} if instrument else None


def _path(*steps: str) -> str:
    return "".join(f"/{quote(step, safe='')}" for step in steps)
