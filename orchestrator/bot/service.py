"""The bot at work: it handles stored deliveries, and polls for those that never came."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, datetime

from orchestrator.bot.bot import Bot
from orchestrator.bot.desk import DAY
from orchestrator.bot.events import Hint
from orchestrator.bot.inbox import Inbox
from orchestrator.forge.errors import ForgeDown, Refused
from orchestrator.store.database import StoreError
from orchestrator.tasks import running
from worktrees.errors import SetupError

log = logging.getLogger(__name__)

TICK_SECONDS = 0.2
MAX_RETRY_SECONDS = 300
OVERLAP_SECONDS = 60
"""Each poll reaches this far back into the last, since the forge's clock is not ours."""


async def follow(bot: Bot, hints: Collection[Hint]) -> None:
    """Look wherever the hints point."""
    numbers = {hint.thread for hint in hints if hint.thread}
    if commits := {hint.commit for hint in hints if hint.commit}:
        pulls = await bot.desk.forge.open_pulls()
        numbers |= {pull.number for pull in pulls if pull.head in commits}
    for number in sorted(numbers):
        await bot.look(number, [h.sighting for h in hints if h.sighting and h.thread == number])


class Service:
    def __init__(self, bot: Bot, inbox: Inbox) -> None:
        self._bot = bot
        self._inbox = inbox
        self._handling: dict[str, asyncio.Task[None]] = {}

    async def run(self) -> None:
        """Until cancelled. Deliveries in hand stay stored, and their runs resumable."""
        try:
            async with running([self._keep_polling()]):
                while True:
                    try:
                        await self._dispatch()
                    except StoreError as error:
                        log.warning("%s", error)
                    await asyncio.sleep(TICK_SECONDS)
        finally:
            async with running(set(self._handling.values())):
                pass

    async def _dispatch(self) -> None:
        self._handling = {key: task for key, task in self._handling.items() if not task.done()}
        groups: dict[object, dict[str, Hint]] = defaultdict(dict)
        for delivery, stored in (await self._inbox.waiting()).items():
            if delivery not in self._handling:
                hint = Hint.model_validate_json(stored)
                groups[hint.thread or hint.commit][delivery] = hint
        for group in groups.values():
            self._handling |= dict.fromkeys(group, asyncio.create_task(self._handle(group)))

    async def _handle(self, group: dict[str, Hint]) -> None:
        wait = 1
        while not await self._try(group.values()):
            await asyncio.sleep(wait)
            wait = min(wait * 2, MAX_RETRY_SECONDS)
        for delivery in group:
            await self._inbox.done(delivery)

    async def _try(self, hints: Collection[Hint]) -> bool:
        """False if it is worth trying again."""
        try:
            await follow(self._bot, hints)
        except SetupError as error:
            log.warning("%s", error)
            locked_out = isinstance(error, Refused) and error.status == 401
            return not (locked_out or isinstance(error, ForgeDown | StoreError))
        except Exception:
            log.exception("A delivery could not be handled.")
        return True

    async def _keep_polling(self) -> None:
        seconds = self._bot.desk.runtime.settings.bot.poll_seconds
        while True:
            try:
                await self._inbox.forget_old()
                if seconds:
                    await self.poll()
            except SetupError as error:
                log.warning("Polling failed. %s", error)
            except Exception:
                log.exception("Polling failed.")
            await asyncio.sleep(seconds or DAY)

    async def poll(self) -> None:
        desk, inbox, now = self._bot.desk, self._inbox, time.time()
        forge, memos = desk.forge, desk.runtime.store.memos
        cursor = float(await memos.get("polled", inbox.repository) or now - DAY)
        for thread in await forge.changed(datetime.fromtimestamp(cursor - OVERLAP_SECONDS, UTC)):
            # A later change in the same second leaves the time as it is, so look twice.
            look = "first" if thread.updated.timestamp() + 2 > cursor else "last"
            key = f"poll {thread.number} {thread.updated.timestamp()} {look}"
            await inbox.add(key, Hint(thread=thread.number))
        for pull in filter(desk.is_ours, await forge.open_pulls()):
            if failures := await forge.failures(pull.head):
                await inbox.add(f"poll {pull.head} {len(failures)}", Hint(thread=pull.number))
        await memos.put("polled", inbox.repository, str(now))
