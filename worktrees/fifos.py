"""Git opens a `.gitignore` or a nested `HEAD` whatever it is, and would wait on a FIFO for ever."""

import asyncio
import stat
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from worktrees.confined import Confined


@asynccontextmanager
async def never_blocked(tree: Confined) -> AsyncIterator[None]:
    """While git works in `tree`, frees it from any FIFO. Quick work costs no search."""

    async def watch() -> None:
        pause = 0.5
        while True:
            await asyncio.sleep(pause)
            if not await asyncio.to_thread(_release, tree):
                pause *= 2

    watcher = asyncio.create_task(watch())
    try:
        yield
    finally:
        watcher.cancel()


def _release(tree: Confined) -> bool:
    fifos = [name for name in tree.walk() if tree.kind(name) == stat.S_IFIFO]
    if not any(map(tree.release_fifo, fifos)):
        return False
    for name in fifos:  # Git would stop at each of the others in turn.
        tree.release_fifo(name)
        tree.discard(name)
    return True
