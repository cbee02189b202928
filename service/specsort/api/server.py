"""Serve a `Service` over HTTP until a signal stops it."""

import gc
import signal
import socket
import ssl
import threading
from collections.abc import Callable
from types import FrameType
from typing import NoReturn

import structlog
import uvicorn

from specsort.api import crowding, event_loop
from specsort.api.app import create_app
from specsort.api.starting import Starting
from specsort.errors import ConfigError
from specsort.service import Service
from specsort.settings import Settings

_FINISH_REQUESTS_SECONDS = 20

log = structlog.get_logger(__name__)


def listen(settings: Settings) -> socket.socket:
    """Take the port before anything slow starts, so that a clash or a bad certificate shows at once."""
    _tls(settings)
    for exposure in settings.exposures():
        log.warning(exposure)
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise ConfigError(
            f"Cannot listen on {settings.host} port {settings.port}: {error.strerror}. Try --port."
        ) from error
    # Connections inherit it. Without it, the event loop that Windows uses holds replies back.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def address(listener: socket.socket, settings: Settings) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"{'https' if settings.tls_cert else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


def _tls(settings: Settings) -> ssl.SSLContext | None:
    if settings.tls_cert is None:
        if settings.tls_key:
            raise ConfigError("tls_key needs tls_cert.")
        return None
    cert = settings.locate(settings.tls_cert)
    key = settings.locate(settings.tls_key) if settings.tls_key else cert

    def no_passphrase() -> NoReturn:  # OpenSSL would wait for one at a terminal that a service lacks
        raise ConfigError(f"{key} has a passphrase. Remove it: openssl pkey -in KEY -out NEW")

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(cert, key, no_passphrase)
    except OSError as error:
        raise ConfigError(
            f"tls_cert ({cert}) and tls_key ({key}) must be a PEM certificate and its key: {error.strerror}."
        ) from None
    return context


class Server(uvicorn.Server):
    def __init__(self, service: Service, starting: Starting | None = None) -> None:
        tls, app = _tls(service.settings), create_app(service)
        config = uvicorn.Config(
            starting.around(app) if starting else app,
            loop=event_loop.LOOP,
            http=crowding.limited_protocol(),
            ssl_context_factory=(lambda *_: tls) if tls else None,
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            lifespan="off",
            ws="none",
            timeout_keep_alive=30,
            timeout_graceful_shutdown=_FINISH_REQUESTS_SECONDS,
        )
        super().__init__(config)
        self._stopping: threading.Event = service.stopping

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._stopping.set()  # ends the event streams, which would hold the server open
        super().handle_exit(sig, frame)


def serve(service: Service, listener: socket.socket) -> None:
    """Answer requests for a started service. Returns once those in hand at a signal have been answered."""
    server = Server(service)
    _declare_ready(server, service, listener)
    server.run([listener])
    log.info("stopping")


def serve_while_starting(
    service: Service, listener: socket.socket, set_up: Callable[[Starting], None]
) -> None:
    """`serve`, for a service that `set_up` starts. That keeps the main thread, and with it the signals."""
    starting = Starting()
    server = Server(service, starting)
    answering = threading.Thread(target=server.run, args=[[listener]], name="server")
    answering.start()
    try:
        set_up(starting)
        _declare_ready(server, service, listener)
        starting.ready = True
        while answering.is_alive():
            answering.join(0.2)  # on Windows, an endless wait takes no signal
    finally:
        starting.abandoned = server.should_exit = True
        answering.join()


def _declare_ready(server: Server, service: Service, listener: socket.socket) -> None:
    # Uvicorn passes a signal on to the earlier handler, and the default one would skip closing the service.
    for name in ("SIGINT", "SIGTERM", "SIGBREAK"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), server.handle_exit)
    gc.freeze()  # what start-up made stays, so the collector need not walk it again and again
    # The command line collects rarely. But each query with a list of ids leaves that list in a small cycle.
    gc.set_threshold(3000)
    log.info("ready", url=address(listener, service.settings), database=str(service.database))
