"""This script serves loopback ports from Unix sockets in the sandbox, then execs the command.

Usage: relay.py FOLDER PORT,PORT COMMAND...
"""

import os
import signal
import socket
import sys
import threading
from contextlib import suppress


def main(folder: str, ports: str, *command: str) -> None:
    try:
        servers = {
            port: socket.create_server(("127.0.0.1", int(port))) for port in ports.split(",")
        }
    except OSError as error:
        sys.exit(f"Cannot forward ports {ports} into the sandbox: {error.strerror}")
    if child := os.fork():
        os.waitpid(child, 0)
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these; commands must not.
            signal.signal(number, signal.SIG_DFL)
        os.execvp(command[0], command)
    if not os.fork():  # A second time, so that the command has no child it does not know of.
        for port, server in servers.items():
            threading.Thread(target=_serve, args=(server, f"{folder}/{port}")).start()
        threading.Event().wait()  # No new thread may start once the main one has ended.


def _serve(server: socket.socket, path: str) -> None:
    while True:
        threading.Thread(target=_connect, args=(server.accept()[0], path)).start()


def _connect(inner: socket.socket, path: str) -> None:
    with inner, socket.socket(socket.AF_UNIX) as outer, suppress(OSError):
        inner.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        outer.connect(path)
        back = threading.Thread(target=_pump, args=(outer, inner))
        back.start()
        _pump(inner, outer)
        back.join()


def _pump(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


if __name__ == "__main__":
    main(*sys.argv[1:])
