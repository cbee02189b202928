"""What outputs send to, on loopback: a webhook's receiver, a real mosquitto, and a subscriber."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from paho.mqtt import client as paho
from standardwebhooks import Webhook

from tests.serving import wait_for
from tests.support import missing

SECRET = "whsec_c2VjcmV0LW9mLXRoZS10ZXN0cy1vZi1zcGVjc29ydA=="


def reserve_port():
    """A socket that keeps a port from others while its server is down."""
    reserved = socket.socket()
    reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reserved.bind(("127.0.0.1", 0))
    return reserved


def firsts(events):
    """What a receiver keeps that drops an id which it knows."""
    return list({event["id"]: event for event in events}.values())


class Receiver:
    """Verifies each signature. `answer(event)` gives the status, or None to hang up without one."""

    def __init__(self, tls=None):
        self.events, self.attempts, self.answer = [], [], lambda _: 204
        self._tls, self._reserved, self._connections = tls, reserve_port(), set()
        self.port = self._reserved.getsockname()[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.table = {"kind": "webhook", "url": f"{self.url}/in?token=hush", "secret": SECRET}
        self.start()

    def start(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def handle(self):
                receiver._connections.add(self.connection)
                with suppress(OSError):
                    super().handle()

            def do_POST(self):
                body = self.rfile.read(length := int(self.headers["content-length"]))
                self.close_connection = True
                if len(body) == length and (status := receiver._take(body, dict(self.headers))):
                    self.close_connection = False
                    self.send_response(status)
                    self.send_header("Location", f"{receiver.url}/elsewhere")
                    self.send_header("Content-Length", "0")
                    self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()
        while self._connections:
            with suppress(OSError):
                self._connections.pop().shutdown(socket.SHUT_RDWR)

    def _take(self, body, headers):
        event = Webhook(SECRET).verify(body, headers)
        assert headers["webhook-id"] == event["id"]
        self.attempts.append((time.monotonic(), event))
        if (status := self.answer(event)) and status < 300:
            self.events.append(event)
        return status

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self._reserved.close()


class Mosquitto:
    """With `tls`, a certificate's file, and `login`, a user and password, it has a second, guarded port."""

    def __init__(self, folder, tls=None, login=None, acl="topic #"):
        self._program = shutil.which("mosquitto", path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
        if not self._program:
            missing("mosquitto")
        folder.mkdir(exist_ok=True)
        self._folder, self._reserved = folder, [reserve_port(), reserve_port()]
        self.port, self.guarded_port = (each.getsockname()[1] for each in self._reserved)
        self.url = f"mqtt://127.0.0.1:{self.port}"
        lines = [
            *("per_listener_settings true", f"user {getpass.getuser()}", "set_tcp_nodelay true"),
            *("persistence true", f"persistence_location {folder}/", "max_queued_messages 0"),
            *(f"listener {self.port} 127.0.0.1", "allow_anonymous true"),
        ]
        if tls:
            passwords = folder / "passwords"
            subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, *login], check=True)
            (folder / "acl").write_text(f"user {login[0]}\n{acl}\n")
            lines += [f"listener {self.guarded_port} 127.0.0.1", f"certfile {tls}", f"keyfile {tls}"]
            lines += [f"password_file {passwords}", f"acl_file {folder / 'acl'}"]
        (folder / "conf").write_text("\n".join([*lines, ""]))
        self.start()

    def start(self):
        with (self._folder / "log").open("a") as log:
            self._process = subprocess.Popen([self._program, "-c", self._folder / "conf"], stderr=log)

        def listens():
            assert self._process.poll() is None, (self._folder / "log").read_text()
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return True

        wait_for(listens)

    def stop(self):
        """It saves what it has acknowledged. A broker that is killed loses that, whoever sent it."""
        self._process.terminate()
        self._process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        for each in self._reserved:
            each.close()


class Subscriber:
    """Its session outlasts the broker's restarts. A message is its time of arrival, topic and content."""

    def __init__(self, broker, topic):
        self.messages, subscribed = [], threading.Event()
        name = f"subscriber-{time.monotonic_ns()}"
        self._client = client = paho.Client(paho.CallbackAPIVersion.VERSION2, name, clean_session=False)
        client.on_connect = lambda *_: subscribed.is_set() or client.subscribe(topic, 1)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _, __, it: self.messages.append(
            (time.time(), it.topic, json.loads(it.payload))
        )
        client.reconnect_delay_set(0.1, 0.1)
        client.connect("127.0.0.1", broker.port)
        client.loop_start()
        assert subscribed.wait(60)

    @property
    def events(self):
        return [content for *_, content in list(self.messages) if "id" in content]

    @property
    def statuses(self):
        return [content["status"] for *_, content in list(self.messages) if "status" in content]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()
