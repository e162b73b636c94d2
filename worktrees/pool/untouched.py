"""This module finds files that git calls modified although their bytes match a fresh checkout.

Git converts a file by its attributes before it compares. A file that was committed before its
attribute, such as one with CRLF before `text`, therefore never matches its own blob.
"""

import asyncio
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from worktrees.confined import Confined
from worktrees.git.command import Git, join, split
from worktrees.git.mirror import Mirror
from worktrees.git.objects import Entry
from worktrees.pool.conversions import fresh_checkout

_CONVERSIONS = ("text", "crlf", "eol", "ident", "working-tree-encoding")
_CHUNK = 1 << 16


async def converted(git: Git, paths: Collection[str]) -> set[str]:
    """Those paths that an attribute may convert."""
    fields = split(await git.raw("check-attr", "-z", "--stdin", *_CONVERSIONS, stdin=join(paths)))
    values = zip(fields[::3], fields[2::3], strict=True)
    return {path for path, value in values if value != "unspecified"}


async def untouched(
    mirror: Mirror, rev: str, tree: Confined, paths: Collection[str], private: Path
) -> dict[str, Entry]:
    """The entries in `rev` of those files in `tree` that equal a fresh checkout of it.

    That checkout is made in `private`, which no command sees.
    """
    entries = await mirror.entries(rev)
    known = [path for path in paths if path in entries and entries[path].mode.startswith("100")]
    if not known:
        return {}
    async with fresh_checkout(mirror, rev, known, private) as git:
        fresh = git.folder
        return await asyncio.to_thread(_alike, tree, fresh, {path: entries[path] for path in known})


def _alike(tree: Confined, fresh: Path, entries: dict[str, Entry]) -> dict[str, Entry]:
    same = {}
    for path, entry in entries.items():
        with suppress(OSError), tree.open(path) as file, (fresh / path).open("rb") as original:
            found = os.fstat(file.fileno())
            if found.st_size == (fresh / path).stat().st_size and _same_bytes(file, original):
                same[path] = entry._replace(mode="100755" if found.st_mode & 0o100 else "100644")
    return same


def _same_bytes(file: BinaryIO, original: BinaryIO) -> bool:
    return all(file.read(len(chunk)) == chunk for chunk in iter(lambda: original.read(_CHUNK), b""))
