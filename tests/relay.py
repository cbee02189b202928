"""A TCP relay on loopback, standing in for a network that breaks."""

import select
import socket
import threading
from contextlib import suppress


class Relay:
    """`mode` is "open", "cut", or "deaf", where requests arrive and their replies are lost.

    With a server's TLS context, it is also the hub's https end.
    """

    def __init__(self, port, tls=None):
        self.target, self.mode, self.lost_replies, self.bytes_sent = port, "open", 0, 0
        # In "deaf" mode, only replies to requests that hold this are lost.
        self.deaf_to = b"POST /api/v1/hub/batches"
        self._tls, self._listener = tls, socket.create_server(("127.0.0.1", 0))
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.mode = "cut"
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve(self, plain):
        with suppress(OSError), plain, socket.create_connection(("127.0.0.1", self.target)) as server:
            for end in (plain, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self._tls.wrap_socket(plain, server_side=True) if self._tls else plain as client:
                self._carry(client, server)

    def _carry(self, client, server):
        doomed = False
        while self.mode != "cut":
            for source in select.select([client, server], [], [], 0.1)[0]:
                if not (data := source.recv(2**20)):
                    return
                if source is client:
                    doomed = doomed or (self.mode == "deaf" and self.deaf_to in data)
                    self.bytes_sent += len(data)
                    server.sendall(data)
                elif doomed:
                    self.lost_replies += data.startswith(b"HTTP/1.1 200")
                    return
                else:
                    client.sendall(data)
