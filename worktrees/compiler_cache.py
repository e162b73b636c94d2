"""Warm Go and Cargo caches. Each lease gets a copy, so no lease can poison another."""

import asyncio
import os
import tempfile
from pathlib import Path

from worktrees.files import copy, is_plain_folder, remove
from worktrees.locks import uninterrupted
from worktrees.mirror import Mirror
from worktrees.slot import Slot


async def lend(mirror: Mirror, seed: Path, slot: Slot, tree: str) -> None:
    if not seed.exists():
        return
    os.utime(seed)
    await uninterrupted(asyncio.to_thread(copy, seed / "cache", slot.lease / "cache"))
    # Cargo goes by time, and a recycled file may be older than a cache built from other contents.
    for change in await mirror.changes((seed / "tree").read_text(), tree):
        if change.status != "D":
            os.utime(slot.tree / change.path, follow_symlinks=False)


def keep(seed: Path, slot: Slot, tree: str) -> None:
    """Make this lease's cache the seed, unless there is one."""
    if seed.exists() or not is_plain_folder(slot.lease, "cache"):
        return
    seed.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=slot.root))
    (slot.lease / "cache").rename(draft / "cache")
    (draft / "tree").write_text(tree)
    try:
        draft.rename(seed)
    except OSError:  # Another lease was first.
        remove(draft)
