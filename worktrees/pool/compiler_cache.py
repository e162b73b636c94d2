"""Each lease gets its own copy of the warm Go and Cargo caches, so none can corrupt another's."""

import asyncio
import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from worktrees.confined import Confined
from worktrees.files import is_plain_folder, remove
from worktrees.git.mirror import Mirror
from worktrees.locks import uninterrupted
from worktrees.slot import Slot


async def lend(mirror: Mirror, seed: Path, slot: Slot, tree: str) -> None:
    if not seed.exists():
        return
    os.utime(seed)
    await uninterrupted(asyncio.to_thread(Confined(slot.lease).copy_in, seed / "cache", "cache"))
    # Cargo goes by time, and a recycled file may be older than a cache built from other contents.
    for change in await mirror.changes((seed / "tree").read_text(), tree):
        if change.status != "D":
            Confined(slot.tree).touch(change.path)


def keep(seed: Path, slot: Slot, tree: str) -> None:
    """Make this lease's cache the seed, unless there is one."""
    lease = Confined(slot.lease)
    if seed.exists() or lease.kind("cache") != stat.S_IFDIR:
        return
    seed.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=slot.root))
    lease.move_out("cache", draft / "cache")
    (draft / "tree").write_text(tree)
    if is_plain_folder(draft, "cache"):
        with suppress(OSError):  # Another lease was first.
            draft.rename(seed)
    remove(draft)
