"""These file locks work across tasks and processes, and are released when their holder dies."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from filelock import FileLock

T = TypeVar("T")


def try_lock(path: Path) -> "FileLock | None":
    """Take the lock if it is free. The caller releases it."""
    from filelock import FileLock, Timeout  # Slow to import, and an idle hook takes no lock.

    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock


@asynccontextmanager
async def locked(path: Path) -> AsyncIterator[None]:
    # Waiting in a thread would starve the executor that the lock's holder needs.
    pause = 0.002
    while not (lock := try_lock(path)):
        await asyncio.sleep(pause)
        pause = min(pause * 2, 0.05)
    try:
        yield
    finally:
        lock.release()


async def uninterrupted(work: Awaitable[T]) -> T:
    """Hold a cancellation back until `work` ends, so that no lock is released under it."""
    task = asyncio.ensure_future(work)
    cancelled = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled:
        if not task.cancelled():
            task.exception()
        raise cancelled
    return task.result()
