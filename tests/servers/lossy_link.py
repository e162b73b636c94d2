"""This proxy stands before a test's PostgreSQL, and drops the connection at a chosen statement."""

import select
import socket
import socketserver
import tempfile
import threading
from contextlib import suppress

_SOCKET = ".s.PGSQL.5432"
_READY = b"Z\0\0\0\5"


class LossyLink(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, url):
        start, _, self._upstream = url.partition("host=")
        self._folder = tempfile.TemporaryDirectory(dir="/tmp")  # A socket's path must be short.
        self.url = f"{start}host={self._folder.name}"
        self.marker = self.when = self._held = None
        super().__init__(f"{self._folder.name}/{_SOCKET}", None)
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        self._folder.cleanup()

    def drop(self, marker, when):
        """Drop the next statement that holds `marker`: "before" the server gets it, "after" it
        has run, or "late", when it reaches the server only at `deliver`."""
        self.marker, self.when = marker.encode(), when

    def deliver(self):
        server, request = self._held
        with server:
            server.sendall(request)
            answer = b""
            while _READY not in answer:
                answer += server.recv(65536)

    def finish_request(self, client, _):
        with socket.socket(socket.AF_UNIX) as server, suppress(OSError):
            server.connect(f"{self._upstream}/{_SOCKET}")
            while True:
                source = select.select([client, server], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                if source is client and self.marker and self.marker in data:
                    self.marker, self._held = None, (server.dup(), data)
                    if self.when == "after":
                        self.deliver()
                    elif self.when == "before":
                        self._held[0].close()
                    return
                (server if source is client else client).sendall(data)
