"""Work for jobs to do. Their processes import it by name."""

import os
import socket

from specsort_models.errors import DataError


def squares(context):
    print("Noise on standard output does no harm.")
    return os.getpid(), list(context.executor.map(pow, range(4), [2] * 4))


def hang(port, context):
    """Holds a connection open from the executor's worker, whose end tells the test that it is gone."""
    context.progress(1, 3, "Hanging")
    context.executor.submit(_hold, port).result()


def _hold(port):
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.recv(1)


def refuse(context):
    raise DataError("That cannot be done.")


def crash(context):
    raise KeyError("a secret")


def vanish(context):
    os._exit(9)
