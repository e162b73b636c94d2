"""These helpers run coroutines concurrently, so that none outlives its caller."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Iterable
from contextlib import asynccontextmanager
from typing import TypeVar

T = TypeVar("T")


@asynccontextmanager
async def running(work: Iterable[Awaitable[T]]) -> AsyncIterator[list[asyncio.Task[T]]]:
    """Start each piece of work, and on leaving cancel the unfinished and wait for them."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        yield tasks
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def together(work: Iterable[Awaitable[T]]) -> list[T]:
    """All the results. The first error ends the rest, and is raised as itself, in no group."""
    async with running(work) as tasks:
        return await asyncio.gather(*map(asyncio.shield, tasks))


async def first(work: Iterable[Awaitable[T]]) -> T:
    """The result or the error of whichever ends first."""
    async with running(work) as tasks:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task.done()).result()
