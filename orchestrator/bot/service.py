"""The bot's service handles stored webhook deliveries, and polls for those that never came."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, datetime
from functools import partial

from pydantic import ValidationError

from orchestrator.bot.bot import Bot
from orchestrator.bot.check.gate_only import check_group
from orchestrator.bot.inbox import Inbox
from orchestrator.bot.starter import DAY
from orchestrator.bot.webhook_events import Hint
from orchestrator.concurrency import running
from orchestrator.forge.errors import ForgeDown, Refused
from orchestrator.store.database import StoreError
from orchestrator.supervision import failure_of, log_failure
from worktrees.errors import OutageError

log = logging.getLogger(__name__)

TICK_SECONDS = 0.2
MAX_RETRY_SECONDS = 300
OVERLAP_SECONDS = 60
"""Each poll reaches this far back into the last, since the forge's clock is not ours."""


async def follow(bot: Bot, hints: Collection[Hint]) -> None:
    """Handle each issue, pull request or commit that the hints name."""
    for head, base in {(hint.commit, hint.queued_for) for hint in hints}:
        if head and base:
            await check_group(bot.starter, head, base)
    numbers = {hint.thread for hint in hints if hint.thread}
    if commits := {hint.commit for hint in hints if hint.commit and not hint.passed}:
        pulls = await bot.starter.forge.open_pulls()
        numbers |= {pull.number for pull in pulls if pull.head in commits}
    for number in sorted(numbers):
        await bot.look(number, [h.sighting for h in hints if h.sighting and h.thread == number])
    if bot.merges:
        for commit in {hint.commit for hint in hints if hint.commit and hint.passed}:
            await bot.queue.run_for_commit(commit)


class Service:
    def __init__(self, bot: Bot, inbox: Inbox) -> None:
        self._bot = bot
        self._inbox = inbox
        self._handling: dict[str, asyncio.Task[None]] = {}

    async def run(self) -> None:
        """Serve until cancelled. Unfinished deliveries stay stored, and their runs resumable."""
        runtime = self._bot.starter.runtime
        repeating, seconds = (
            runtime.services.background.repeating,
            runtime.settings.bot.poll_seconds,
        )
        retry = seconds or MAX_RETRY_SECONDS
        try:
            async with (
                repeating(
                    "poller", self._tidy_and_poll, seconds or DAY, retry=retry, essential=False
                ),
                repeating("queue", self._run_queue, seconds or DAY, retry=retry, essential=False),
                repeating("bot", self._dispatch, TICK_SECONDS),
            ):
                await asyncio.Future()
        finally:
            async with running(set(self._handling.values())):
                pass

    async def _dispatch(self) -> None:
        self._handling = {key: task for key, task in self._handling.items() if not task.done()}
        groups: dict[object, dict[str, Hint]] = defaultdict(dict)
        for delivery, stored in (await self._inbox.waiting()).items():
            if delivery in self._handling:
                continue
            try:
                hint = Hint.model_validate_json(stored)
            except ValidationError:
                log.warning("The stored delivery %s is corrupt, and was dropped.", delivery)
                await self._inbox.done(delivery)
            else:
                groups[hint.thread or hint.commit][delivery] = hint
        for group in groups.values():
            self._handling |= dict.fromkeys(group, asyncio.create_task(self._handle(group)))

    async def _handle(self, group: dict[str, Hint]) -> None:
        wait = 1
        while not await self._try(group.values()):
            await asyncio.sleep(wait)
            wait = min(wait * 2, MAX_RETRY_SECONDS)
        for delivery in group:
            while error := await failure_of(partial(self._inbox.done, delivery)):
                log_failure("A delivery could not be marked as handled.", error)
                await asyncio.sleep(wait := min(wait * 2, MAX_RETRY_SECONDS))

    async def _try(self, hints: Collection[Hint]) -> bool:
        """False if it is worth trying again."""
        if error := await failure_of(lambda: follow(self._bot, hints)):
            log_failure("A delivery could not be handled.", error)
        locked_out = isinstance(error, Refused) and error.status == 401
        return not (locked_out or isinstance(error, ForgeDown | StoreError))

    async def _run_queue(self) -> None:
        """A check that ends changes no thread, so polling the threads does not find it."""
        queue = self._bot.queue
        try:
            await queue.run()
        except OutageError as outage:
            log.warning("The merge queue has to wait. %s", outage)
        # Each waiting pull request costs a dozen requests, and the forge limits those of an hour.
        await asyncio.sleep(2 * len(queue) * self._bot.starter.runtime.settings.bot.poll_seconds)

    async def _tidy_and_poll(self) -> None:
        await self._inbox.forget_old()
        if self._bot.starter.runtime.settings.bot.poll_seconds:
            try:
                await self.poll()
            except ForgeDown as outage:  # We are well, and must go on receiving webhooks.
                log.warning("Polling failed. %s", outage)

    async def poll(self) -> None:
        starter, inbox, now = self._bot.starter, self._inbox, time.time()
        forge, memos = starter.forge, starter.runtime.store.memos
        cursor = float(await memos.get("polled", inbox.repository) or now - DAY)
        for thread in await forge.changed(datetime.fromtimestamp(cursor - OVERLAP_SECONDS, UTC)):
            # A later change in the same second leaves the time as it is, so look twice.
            look = "first" if thread.updated.timestamp() + 2 > cursor else "last"
            key = f"poll {thread.number} {thread.updated.timestamp()} {look}"
            await inbox.add(key, Hint(thread=thread.number))
        for pull in filter(starter.is_ours, await forge.open_pulls()):
            if failures := await forge.failures(pull.head):
                await inbox.add(f"poll {pull.head} {len(failures)}", Hint(thread=pull.number))
        await memos.put("polled", inbox.repository, str(now))
