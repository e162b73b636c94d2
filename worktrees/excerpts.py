"""Git's output is read here only as far as it is wanted."""

import asyncio
import os
import signal
import subprocess
from contextlib import suppress

from worktrees.errors import GitError
from worktrees.git import Git


class ExcerptingGit(Git):
    async def first(self, limit: int, *args: str) -> bytes:
        """At most `limit` bytes of the output. Only for commands that write nothing else."""
        handle = self._start(args, {})
        process: subprocess.Popen[bytes] = handle.proc
        try:
            return await asyncio.to_thread(_read, process, limit, args[0])
        except asyncio.CancelledError:
            _end(process)
            raise


def _read(process: "subprocess.Popen[bytes]", limit: int, command: str) -> bytes:
    data = process.stdout.read(limit) if process.stdout else b""
    if len(data) == limit:
        _end(process)
    _, error = process.communicate()
    if process.returncode and len(data) < limit:
        raise GitError(f"git {command} failed: {error.decode(errors='replace').strip()}")
    return data


def _end(process: "subprocess.Popen[bytes]") -> None:
    if process.returncode is None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGTERM)
