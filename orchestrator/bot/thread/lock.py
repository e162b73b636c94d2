"""The lock lets one task at a time handle a thread, across all processes that share a store."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from orchestrator.store.store import Store


class ThreadLock:
    def __init__(self, store: Store, repository: str) -> None:
        self._store = store
        self._topic = f"turns {repository}"
        self._locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def take(self, thread: int) -> AsyncIterator[None]:
        async with self._locks.setdefault(thread, asyncio.Lock()):
            while not await self._claim(str(thread)):
                await asyncio.sleep(1)
            try:
                yield
            finally:
                await self._store.memos.delete(self._topic, str(thread))

    async def _claim(self, key: str) -> bool:
        memos, owners = self._store.memos, self._store.owners
        if await memos.claim(self._topic, key, owners.me):
            return True
        holder = await memos.get(self._topic, key)
        if holder is None or (holder != owners.me and await owners.alive(holder)):
            return False
        return await memos.swap(self._topic, key, holder, owners.me)
