"""The server runs the web app on the caller's event loop, and leaves signals to the caller."""

import asyncio
import errno
import os
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from fastapi import FastAPI

from orchestrator.supervision import vital
from worktrees.errors import MachineError


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:  # A name that cannot be encoded is a TypeError.
        code = getattr(error, "errno", None) or 0
        if code == errno.EADDRINUSE:
            raise MachineError(
                f"Port {port} is already in use on {host}.",
                "Stop what holds it, or choose another with --port.",
            ) from None
        why = os.strerror(code) if code > 0 else "No such address"
        raise MachineError(
            f"Cannot listen on {host}, port {port}: {why}.",
            "Give --host an address of this machine, and --port a number above 1023.",
        ) from None


@asynccontextmanager
async def serving(app: FastAPI, listener: socket.socket) -> AsyncIterator[None]:
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,  # It would hold the token.
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    server = _Server(config)
    task = asyncio.create_task(server.serve([listener]))
    try:
        async with vital("web server", lambda: asyncio.shield(task)):
            yield
    finally:
        server.should_exit = True
        await task


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield
