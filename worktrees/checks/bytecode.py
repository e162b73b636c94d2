"""`KeptBytecode` carries what Python and pytest compile from one short run to the next.

Compiling the project and its tests would be most of such a run. Python trusts a file of bytecode
by its source's time and size, so each is given back only beside the very text it was made from.
"""

import asyncio
import os
import struct
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from hashlib import sha256
from pathlib import Path, PurePosixPath

from worktrees.checks.runner import NOT_OURS
from worktrees.confined import Confined
from worktrees.pool.worktree import Worktree
from worktrees.project import Project

MAX_BYTES = 20_000_000
_STAMP = slice(4, 16)
"""In a file of bytecode: its flags, and its source's time and size (PEP 552)."""


class KeptBytecode:
    """The code under test could have forged it, so it may serve only runs of the same files."""

    def __init__(self) -> None:
        self._kept: dict[tuple[Path, str], dict[bytes, bytes]] = {}
        """By the root that the code names and the file's path, then by its source's digest."""
        self._room = MAX_BYTES

    @asynccontextmanager
    async def lent(
        self, worktree: Worktree, project: Project, *, collect: bool
    ) -> AsyncIterator[Project]:
        """The project to run. Only with `collect` does its Python write bytecode."""
        await asyncio.to_thread(self._give, worktree)
        if not collect:
            yield project
            return
        services = (*project.services, "export MERGEWRIGHT_BYTECODE=1")
        yield project.model_copy(update={"services": services})
        await asyncio.to_thread(self._take, worktree)

    def _give(self, worktree: Worktree) -> None:
        for (root, path), versions in list(self._kept.items()):
            with suppress(OSError):  # Python then compiles that module.
                digest, stamp = _source_of(worktree.files, path)
                if root == worktree.inside and (code := versions.get(digest)):
                    stamp = code[_STAMP] if _is_checked(code) else stamp
                    worktree.files.write(path, code[: _STAMP.start] + stamp + code[_STAMP.stop :])

    def _take(self, worktree: Worktree) -> None:
        for path, _ in worktree.files.walk({*NOT_OURS, ".nox"}):
            if path.endswith(".pyc") and PurePosixPath(path).parent.name == "__pycache__":
                with suppress(OSError):
                    digest, stamp = _source_of(worktree.files, path)
                    versions = self._kept.setdefault((worktree.inside, path), {})
                    code = b"" if digest in versions else worktree.files.read(path, self._room)
                    if code[_STAMP] == stamp or _is_checked(code):
                        versions[digest] = code
                        self._room -= len(code)


def _is_checked(code: bytes) -> bool:
    """Whether it holds its source's hash in place of the time and size, as newer pytests' does."""
    return code[_STAMP].startswith(b"\3\0\0\0")


def _source_of(files: Confined, bytecode: str) -> tuple[bytes, bytes]:
    """Its digest, and the stamp that Python expects of its bytecode."""
    path = PurePosixPath(bytecode)
    with files.open(path.parents[1] / f"{path.name.partition('.')[0]}.py") as file:
        facts = os.fstat(file.fileno())
        stamp = struct.pack("<3I", 0, int(facts.st_mtime) % 2**32, facts.st_size % 2**32)
        return sha256(file.read(MAX_BYTES)).digest(), stamp
