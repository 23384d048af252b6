"""A TCP relay in front of a test server, which can lose a reply or cut every connection."""

import socket
import socketserver
import threading
from contextlib import suppress
from select import select


class LossyLink(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), Relay)
        self.target, self.url = ("127.0.0.1", server.port), f"http://127.0.0.1:{self.server_address[1]}"
        self.lose = None  # the next reply that holds these bytes is lost, with its connection
        self.connections = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def cut(self):
        while self.connections:
            with suppress(OSError):
                self.connections.pop().shutdown(socket.SHUT_RDWR)


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        link, near = self.server, self.request
        link.connections.append(near)
        with socket.create_connection(link.target) as far, suppress(OSError):
            while True:
                source = select([near, far], [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    return
                if source is far and link.lose and link.lose in data:
                    link.lose = None
                    return
                (near if source is far else far).sendall(data)
