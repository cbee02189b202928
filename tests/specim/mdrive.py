"""A stage controller at the far end of a pseudo-terminal."""

import os
import select
import threading
import time
import tty
from contextlib import contextmanager


class Controller:
    def __init__(self):
        self.commands, self.mute, self.blocked_at = [], False, None
        self._from = self._to = self._since = 0
        self._speed, self._echo = 1000, True

    @property
    def position(self):
        travelled = min((time.monotonic() - self._since) * self._speed, abs(self._to - self._from))
        return self._from + round(travelled) * (1 if self._to > self._from else -1)

    def answer(self, command):
        self.commands.append(command)
        reply = f"{command}\r\n>" if self._echo else ""
        match command.split():
            case ["EM=2"]:
                self._echo = False
            case ["VM", speed]:
                self._move(self.position)
                self._speed = int(speed)
            case ["MA", target]:
                self._move(min(int(target), self.blocked_at or 10**9))
            case ["E"]:
                self._move(self.position)
            case ["PR", name]:
                reply += f"{self.position if name == 'P' else int(self.position != self._to)}\r\n"
        return b"" if self.mute else reply.encode()

    def _move(self, target):
        self._from, self._to, self._since = self.position, target, time.monotonic()


@contextmanager
def stage_port():
    """Yields the controller and the port's name."""
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    controller, done = Controller(), threading.Event()

    def serve():
        pending = b""
        while not done.is_set():
            if select.select([ours], [], [], 0.02)[0]:
                *commands, pending = (pending + os.read(ours, 256)).split(b"\r")
                os.write(ours, b"".join(controller.answer(command.decode()) for command in commands))

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield controller, os.ttyname(theirs)
    finally:
        done.set()
        thread.join()
        os.close(ours)
        os.close(theirs)
