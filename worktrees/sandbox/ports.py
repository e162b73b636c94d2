"""This module is the host's end of ports forwarded into the sandbox. relay.py is the other."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path


@asynccontextmanager
async def forwarded(ports: Sequence[int]) -> AsyncIterator[Path]:
    """A folder with one Unix socket for each loopback port, named by its number."""
    servers = []
    connections: set[asyncio.Task[None]] = set()

    def accept(port: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(_connect(port, reader, writer))
        connections.add(task)
        task.add_done_callback(connections.discard)

    # Not under the state folder: a socket's path may be only 107 bytes long.
    with tempfile.TemporaryDirectory(prefix="mergewright-", dir="/tmp") as folder:
        try:
            for port in ports:
                path = f"{folder}/{port}"
                servers.append(await asyncio.start_unix_server(partial(accept, port), path))
            yield Path(folder)
        finally:
            for server in servers:
                server.close()
            for task in connections:
                task.cancel()


async def _connect(port: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        host_reader, host_writer = await asyncio.open_connection("127.0.0.1", port)
        with closing(host_writer):
            await asyncio.gather(_pump(reader, host_writer), _pump(host_reader, writer))


async def _pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()
    with suppress(OSError):
        writer.write_eof()
