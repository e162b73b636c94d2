"""`PullQueue` takes `merge` orders, and works through those that are ready, a batch at a time."""

from datetime import UTC, datetime, timedelta

from orchestrator.bot.queue import wording
from orchestrator.bot.queue.approval import require_seen
from orchestrator.bot.queue.entry import QueueEntry, entries
from orchestrator.bot.queue.merging import BatchMerge
from orchestrator.bot.queue.queued_pull import QueuedPull
from orchestrator.bot.queue.testing import next_batch
from orchestrator.bot.starter import Starter
from orchestrator.bot.thread.commands import parse_command
from orchestrator.bot.thread.discussion import Discussion
from orchestrator.bot.thread.lock import ThreadLock
from orchestrator.bot.thread.orders import MAX_AGE, Order, commands
from orchestrator.bot.thread.state import answered
from orchestrator.bot.thread.trust import Trust
from orchestrator.forge.errors import NoSuchThread
from worktrees.errors import InputError

WHOLE_QUEUE = 0
"""No thread has this number, so its lock is the queue's own."""
MAX_STEPS = 200
OVERLAP = timedelta(minutes=1)
"""The forge's clock is not ours."""


class PullQueue:
    def __init__(self, starter: Starter, *, takes_orders: bool = True) -> None:
        """Without `takes_orders`, it leaves new orders to the job that answers their thread."""
        self._starter = starter
        self._takes_orders = takes_orders
        self._locks = ThreadLock(
            starter.runtime.store, f"queue {starter.forge.repository.clone_url}"
        )
        self._heads: dict[int, str | None] = {}
        """The threads that may have an entry, with their head once it is known."""
        self._listed_until = datetime.now(UTC) - MAX_AGE
        self.left_untested = False
        """Whether a batch has ended on a tree that was not tested."""

    def __len__(self) -> int:
        return len(self._heads)

    async def admit(self, number: int, order: Order) -> None:
        """Answer the order, once, with the comment that is its place in the queue."""
        starter, forge = self._starter, self._starter.forge
        async with self._locks.take(number):
            talk = await Discussion.read(forge, number)
            if order.key in talk.handled:
                return
            pull = await forge.pull(number)
            entry = QueueEntry(head=pull.head, base=pull.base, since=await forge.tip(pull.base))
            queued = QueuedPull(starter, talk, pull, order.key, entry, order)
            try:
                require_seen(talk, pull, order)
            except InputError as error:
                await queued.close(wording.not_carried_out(error))
                return
            if await queued.survey():
                await queued.say(wording.QUEUED)
            self._heads[number] = pull.head

    async def run(self) -> None:
        """Merge what can be merged now. Safe to call at any time, and again after any failure."""
        async with self._locks.take(WHOLE_QUEUE):
            await self._drain()

    async def run_for(self, number: int) -> None:
        """The same, but only if that pull request has stopped waiting. This asks much less."""
        async with self._locks.take(WHOLE_QUEUE):
            self._heads.setdefault(number, None)
            for each in await self._read(number):
                if each.entry.tries or await each.survey():  # It may be part of a batch.
                    await self._drain()
                    return

    async def run_for_commit(self, commit: str) -> None:
        await self._discover()
        for number in [number for number, head in self._heads.items() if head == commit]:
            await self.run_for(number)

    async def _drain(self) -> None:
        for _ in range(MAX_STEPS):
            await self._discover()
            queue = [each for number in list(self._heads) for each in await self._read(number)]
            queue.sort(key=_rank)
            if passed := [(each, each.entry.batch) for each in queue if each.entry.batch]:
                keeper, batch = passed[0]
                first = {each.pull.number: each for each in (*reversed(queue), keeper)}
                if not await BatchMerge(self._starter, keeper, batch, first).run():
                    self.left_untested = True
            elif test := await next_batch(self._starter, queue):
                await test.run()
            else:
                return

    async def _discover(self) -> None:
        """Find entries, and orders that have no answer yet, among the repository's comments."""
        forge, now = self._starter.forge, datetime.now(UTC)
        comments = await forge.comments(self._listed_until - OVERLAP)
        for comment, _, entry in entries(comments, forge.me):
            if comment.thread:
                self._heads[comment.thread] = entry.head
        done, name = answered(comments, forge.me), self._starter.runtime.settings.bot.name
        for comment in comments if self._takes_orders else ():
            new = f"comment:{comment.id}" not in done
            if new and comment.thread and parse_command(comment.body, name) == "merge":
                self._heads.setdefault(comment.thread, None)
        self._listed_until = now

    async def _read(self, number: int) -> list[QueuedPull]:
        try:
            talk = await Discussion.read(self._starter.forge, number)
        except NoSuchThread:
            found = []
        else:
            if self._takes_orders and (order := await self._unanswered(talk)):
                await self.admit(number, order)
                talk = await talk.again()
            found = await QueuedPull.read(self._starter, talk)
        if found:
            self._heads[number] = found[-1].entry.head
        else:
            self._heads.pop(number, None)
        return found

    async def _unanswered(self, talk: Discussion) -> Order | None:
        """A `merge` that is next in its thread, so that orders given together share a batch."""
        forge = self._starter.forge
        if not (talk.thread.is_pull and talk.thread.open) or entries(talk.history, forge.me):
            return None
        trust = Trust(forge, self._starter.runtime.settings.bot)
        orders = await commands(talk, await forge.reviews(talk.thread.number), trust)
        return orders[0] if orders and orders[0].verb == "merge" else None


def _rank(each: QueuedPull) -> tuple[float, int]:
    """Forges count in seconds, and ids tell the orders of one second apart."""
    return (each.order.event.at.timestamp(), each.order.event.id) if each.order else (0, 0)
