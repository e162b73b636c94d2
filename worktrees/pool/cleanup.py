"""This module frees the disk space of worktrees and caches that nobody uses."""

import asyncio
import time
from contextlib import ExitStack
from pathlib import Path

from worktrees.files import remove, size
from worktrees.locks import try_lock


async def prune(home: Path, older_than: float) -> int:
    """Remove what has been unused for that many seconds. Returns the bytes freed."""
    return await asyncio.to_thread(_prune, home, time.time() - older_than)


def _prune(home: Path, cutoff: float) -> int:
    freed = 0
    for slots in home.glob("worktrees/*"):
        freed += sum(_remove_idle(slot, cutoff) for slot in _folders(slots))
        with ExitStack() as held:
            # A leased worktree may have any of its repository's caches mounted.
            if all(_hold(slot, held) for slot in _folders(slots)):
                for kind in ("setups", "caches"):
                    caches = _folders(home / kind / slots.name)
                    freed += sum(_remove_idle(cache, cutoff) for cache in caches)
    return freed


def _remove_idle(folder: Path, cutoff: float) -> int:
    with ExitStack() as held:
        if not (_hold(folder, held) and folder.exists() and folder.stat().st_mtime <= cutoff):
            return 0
        # Renamed first, so that a crash cannot leave half a cache that looks whole.
        doomed = folder.with_suffix(".removed")
        if doomed != folder:
            remove(doomed)
            folder.rename(doomed)
        freed = size(doomed)
        remove(doomed)
        return freed


def _hold(folder: Path, held: ExitStack) -> bool:
    if lock := try_lock(folder.with_suffix(".lock")):
        held.callback(lock.release)
    return lock is not None


def _folders(parent: Path) -> list[Path]:
    return [path for path in parent.glob("*") if path.is_dir()]
