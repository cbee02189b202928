"""Serve a `Service` over HTTP until a signal stops it."""

import gc
import signal
import socket
import threading
from types import FrameType

import structlog
import uvicorn

from specsort.api.app import create_app
from specsort.errors import ConfigError
from specsort.service import Service
from specsort.settings import Settings

_FINISH_REQUESTS_SECONDS = 20

log = structlog.get_logger(__name__)


def listen(settings: Settings) -> socket.socket:
    """Take the port before anything slow starts, so that a clash is reported at once."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise ConfigError(
            f"Cannot listen on {settings.host} port {settings.port}: {error.strerror}. Try --port."
        ) from error


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


class Server(uvicorn.Server):
    def __init__(self, service: Service) -> None:
        config = uvicorn.Config(
            create_app(service),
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
    # Uvicorn passes a signal on to the earlier handler, and the default one would skip closing the service.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, server.handle_exit)
    gc.freeze()  # what start-up made stays, so the collector need not walk it again and again
    log.info("ready", url=address(listener), database=str(service.database))
    server.run([listener])
    log.info("stopping")
