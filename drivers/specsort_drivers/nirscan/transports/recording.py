"""A written record of a device's traffic, for reporting faults that only real hardware shows."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

from specsort_drivers.nirscan.errors import LinkError
from specsort_drivers.nirscan.transports import Transport


class RecordingTransport:
    """Logs one line per transfer: seconds, `>` for sent or `<` for received, and the bytes in hex."""

    def __init__(self, transport: Transport, log: TextIO) -> None:
        self.name = transport.name
        self.is_uart = transport.is_uart
        self._transport = transport
        self._log = log
        self._start = time.monotonic()

    def open(self) -> None:
        self._note("#", f"opening {self.name}")
        with self._noting_failure():
            self._transport.open()

    def write(self, data: bytes) -> None:
        self._note(">", data.hex())
        with self._noting_failure():
            self._transport.write(data)

    def read(self, size: int, timeout: float) -> bytes:
        with self._noting_failure():
            data = self._transport.read(size, timeout)
        self._note("<", data.hex())
        return data

    def close(self) -> None:
        self._transport.close()

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except LinkError as error:
            self._note("#", str(error))
            raise

    def _note(self, mark: str, text: str) -> None:
        print(f"{time.monotonic() - self._start:.4f} {mark} {text}", file=self._log, flush=True)


def recorded(transports: Sequence[Transport], log: TextIO | None) -> Sequence[Transport]:
    """The transports, logging if there is a log."""
    return [RecordingTransport(transport, log) for transport in transports] if log else transports
