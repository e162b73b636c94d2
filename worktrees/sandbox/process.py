"""`run_process` runs one process with bounded time and output."""

import asyncio
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from worktrees.locks import uninterrupted

LIFELINE = "MERGEWRIGHT_LIFELINE"
"""Names a descriptor that reaches its end when the command must stop, or when we die."""
_GRACE_SECONDS = 1.0


@dataclass(frozen=True)
class Completed:
    """`output` is stdout and stderr together, less `dropped` bytes from its middle."""

    exit_code: int
    output: str
    timed_out: bool
    dropped: int
    seconds: float
    exceeded: str = ""
    """Names the limit on memory, processes or file size that stopped the command."""


class _Capture(asyncio.SubprocessProtocol):
    def __init__(self, limit: int) -> None:
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()
        self.dropped = 0
        self._limit = limit
        self._head = bytearray()
        self._tail = bytearray()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        room = self._limit // 2 - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        excess = max(0, len(self._head) + len(self._tail) - self._limit)
        del self._tail[:excess]
        self.dropped += excess

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self.drained.set()

    def process_exited(self) -> None:
        self.exited.set()

    def text(self) -> str:
        gap = f"\n[{self.dropped} bytes left out]\n".encode() if self.dropped else b""
        return (self._head + gap + self._tail).decode(errors="replace")


async def run_process(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    stdin: bytes = b"",
    limit: int = 2_000_000,
    watch: Callable[[int], Awaitable[str]] | None = None,
) -> Completed:
    """Run `argv`, which should end its descendants when the `LIFELINE` descriptor closes.

    `watch` is given the process id. If it returns, the process is stopped for that reason.
    """
    started = time.monotonic()
    capture = _Capture(limit)
    watched, held = os.pipe()
    with (
        os.fdopen(watched, "rb"),
        os.fdopen(held, "wb") as lifeline,
        tempfile.TemporaryFile() if stdin else Path(os.devnull).open("r+b") as source,
    ):
        source.write(stdin)
        source.seek(0)
        # bubblewrap dies with the thread that started it, so this must be the loop's own.
        spawn = asyncio.ensure_future(
            asyncio.get_running_loop().subprocess_exec(
                lambda: capture,
                *argv,
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                cwd=cwd,
                env={**env, LIFELINE: str(watched)},
                pass_fds=[watched],
                start_new_session=True,
            )
        )
        try:
            # Cancelled here, asyncio would kill the one process that can end the others.
            transport, _ = await uninterrupted(spawn)
            timed_out, exceeded = await _wait(timeout, capture, watch, transport.get_pid())
        finally:
            lifeline.close()
            await uninterrupted(_finish(spawn.result()[0], capture))
    code = transport.get_returncode() or 0
    seconds = time.monotonic() - started
    code = 128 - code if code < 0 else code
    return Completed(code, capture.text(), timed_out, capture.dropped, seconds, exceeded)


async def _wait(
    seconds: float, capture: _Capture, watch: Callable[[int], Awaitable[str]] | None, pid: int
) -> tuple[bool, str]:
    """Whether the time ran out, and what `watch` said."""

    async def until_exit() -> str:
        await capture.exited.wait()
        return ""

    waits = [asyncio.ensure_future(each) for each in (until_exit(), watch and watch(pid)) if each]
    try:
        ended, _ = await asyncio.wait(waits, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for wait in waits:
            wait.cancel()
    return not (ended or capture.exited.is_set()), "".join(wait.result() for wait in ended)


async def _finish(transport: asyncio.SubprocessTransport, capture: _Capture) -> None:
    if not await _within(_GRACE_SECONDS, capture.exited):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(transport.get_pid(), signal.SIGKILL)
        await capture.exited.wait()
    await _within(_GRACE_SECONDS, capture.drained)  # A child that got away may hold the pipe.
    transport.close()


async def _within(seconds: float, event: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
