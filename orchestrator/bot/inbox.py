"""The inbox stores webhook deliveries from before they are acknowledged until they are handled."""

import time

from orchestrator.bot.webhook_events import Hint
from orchestrator.store.memos import Memos

REMEMBERED_SECONDS = 7 * 86400


class Inbox:
    def __init__(self, memos: Memos, repository: str) -> None:
        self.repository = repository
        self._memos = memos
        self._waiting, self._done = f"inbox {repository}", f"handled {repository}"

    async def add(self, delivery: str, hint: Hint) -> bool:
        """False for a delivery that has come before."""
        if await self._memos.get(self._done, delivery) is not None:
            return False
        return await self._memos.claim(self._waiting, delivery, hint.model_dump_json())

    async def waiting(self) -> dict[str, str]:
        """Each delivery's hint, as JSON."""
        return await self._memos.all(self._waiting)

    async def done(self, delivery: str) -> None:
        await self._memos.put(self._done, delivery, "")
        await self._memos.delete(self._waiting, delivery)

    async def forget_old(self) -> None:
        await self._memos.expire(self._done, time.time() - REMEMBERED_SECONDS)
