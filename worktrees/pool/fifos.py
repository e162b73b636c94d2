"""This module unblocks git when it opens a FIFO in place of a `.gitignore` or a nested `HEAD`."""

import asyncio
import stat
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import takewhile

from worktrees.confined import Confined


@asynccontextmanager
async def never_blocked(tree: Confined) -> AsyncIterator[None]:
    """While git works in `tree`, frees it from any FIFO. Quick work costs no search."""
    over = threading.Event()

    async def watch() -> None:
        pause = 1.0
        while True:
            await asyncio.sleep(pause)
            if not await asyncio.to_thread(_release, tree, over):
                pause *= 2

    watcher = asyncio.create_task(watch())
    try:
        yield
    finally:
        over.set()  # The next command may have FIFOs of its own.
        watcher.cancel()


def _release(tree: Confined, over: threading.Event) -> bool:
    found = takewhile(lambda _: not over.is_set(), tree.walk())
    fifos = [name for name, kind in found if kind == stat.S_IFIFO]
    if over.is_set() or not any(map(tree.release_fifo, fifos)):
        return False
    for name in fifos:  # Git would stop at each of the others in turn.
        tree.release_fifo(name, always=True)
        tree.discard(name)
    return True
