"""A relay on loopback that holds every byte back, as a long wire does, without limiting the bandwidth."""

import queue
import socket
import socketserver
import threading
import time
from contextlib import suppress

from tests.support.servers import HOST


class SlowLink(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, port, seconds_each_way):
        super().__init__((HOST, 0), _Relay)
        self.port = self.server_address[1]
        self.upstream = (HOST, port)
        self.delay = seconds_each_way

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        time.sleep(2 * self.server.delay)  # TCP's own handshake
        with socket.create_connection(self.server.upstream) as upstream:
            for end in (self.request, upstream):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._carry, args=(self.request, upstream), daemon=True).start()
            self._carry(upstream, self.request)

    def _carry(self, source, target):
        on_the_wire = queue.SimpleQueue()

        def receive():
            with suppress(OSError):
                while data := source.recv(2**16):
                    on_the_wire.put((time.monotonic() + self.server.delay, data))
            on_the_wire.put(None)

        threading.Thread(target=receive, daemon=True).start()
        with suppress(OSError):
            for due, data in iter(on_the_wire.get, None):
                time.sleep(max(0, due - time.monotonic()))
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)
