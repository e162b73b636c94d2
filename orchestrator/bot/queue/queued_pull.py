"""A queued pull request finds out whether its order stands, and keeps its one comment current."""

import logging
from dataclasses import dataclass
from typing import Any, Self

from orchestrator.bot.queue import wording
from orchestrator.bot.queue.authority import require_right
from orchestrator.bot.queue.entry import UNREADABLE, QueueEntry, entries, sealing_key
from orchestrator.bot.starter import Starter
from orchestrator.bot.thread.discussion import Discussion
from orchestrator.bot.thread.orders import Order, standing_orders
from orchestrator.bot.thread.state import answer
from orchestrator.bot.thread.trust import Trust
from orchestrator.forge.values import Comment, Pull, Readiness
from orchestrator.store.database import StoreError
from worktrees.errors import InputError, MachineError, OutageError, SetupError

log = logging.getLogger(__name__)

PASSING_TROUBLE = (OutageError, StoreError)
"""These end no order. The queue meets it again on its next run."""
_AGAIN = "Repeat it when the pull request should be merged."


@dataclass
class QueuedPull:
    starter: Starter
    talk: Discussion
    pull: Pull
    key: str
    entry: QueueEntry
    order: Order | None
    """None once it was stopped or deleted, has lapsed, or its author may no longer write."""
    comment: Comment | None = None
    ended: bool = False

    @classmethod
    async def read(cls, starter: Starter, talk: Discussion) -> list[Self]:
        forge, number = starter.forge, talk.thread.number
        if not (found := entries(talk.history, forge.me)):
            return []
        pull, trust = await forge.pull(number), Trust(forge, starter.runtime.settings.bot)
        standing = await standing_orders(talk, await forge.reviews(number), trust)
        orders = {order.key: order for order in standing if order.verb == "merge"}
        secret = sealing_key(starter.runtime.settings.forge, forge.me)
        return [
            cls(starter, talk, pull, key, entry, orders.get(key), comment)
            for comment, key, stored in found
            for entry in [stored if stored == stored.sealed(key, secret) else UNREADABLE]
        ]

    async def again(self) -> Self | None:
        """As it stands now, since people may have changed their minds."""
        found = await self.read(self.starter, await self.talk.again())
        return next((each for each in found if each.key == self.key), None)

    async def readiness(self) -> Readiness:
        """With the one style to use. Raises `SetupError` if the order can never be carried out."""
        pull, entry = self.pull, self.entry
        if not pull.open:
            raise InputError("The pull request is closed.", "Reopen it, and repeat the order.")
        if entry == UNREADABLE:
            raise InputError("This comment was edited, or the bot's credential changed.", _AGAIN)
        if not self.order:
            raise InputError("The order was stopped or withdrawn, or is over a week old.", _AGAIN)
        if (pull.head, pull.base) != (entry.head, entry.base):
            raise InputError("The pull request has changed since the order.", _AGAIN)
        if pull.draft:
            raise InputError("This is a draft.", "Approve it or mark it ready first.")
        found = await self.starter.forge.readiness(pull, self.order.event.author.login)
        options = self.starter.runtime.settings.bot
        require_right(self.order, pull.base, found.right, options)
        wanted = options.merge_method
        styles = [style for style in found.styles if found.has_queue or wanted in (None, style)]
        if not styles:
            allowed = ", ".join(found.styles) or "none"
            raise MachineError(
                f"Of the ways to merge into {pull.base}, the settings and rules allow {allowed}.",
                "Change `bot.merge_method`." if found.styles else "Allow one, and order again.",
            )
        runs = [f"the end of run {each.run}" for each in self.talk.ledger.attempts if each.live]
        return found.model_copy(update={"styles": (styles[0],), "waits": (*found.waits, *runs)})

    async def survey(self) -> Readiness | None:
        """Its readiness, if it is ready. Otherwise its comment says why not, or how it ended."""
        if self.pull.merged_as:
            await self.close(wording.merged_by_others(self.pull, self.entry.joined))
            return None
        try:
            readiness = await self.readiness()
        except PASSING_TROUBLE:
            raise
        except SetupError as error:
            if self.entry.joined:
                await self.starter.forge.leave_queue(self.pull)
            await self.close(wording.not_carried_out(error))
            return None
        if readiness.in_queue:
            await self.say(wording.JOINED, joined=True)
        elif self.entry.joined:
            pull = await self.starter.forge.pull(self.pull.number)  # It may just have been merged.
            merged = pull.merged_as and wording.merged_by_others(pull, joined=True)
            await self.close(merged or wording.DROPPED)
        elif readiness.waits:
            starved = self.starter.is_ours(self.pull) and not self.starter.forge.starts_workflows
            name = self.starter.runtime.settings.bot.name
            await self.say(wording.waiting(self.pull, readiness.waits, name, starved=starved))
        else:
            return readiness
        return None

    async def say(self, text: str, **changes: Any) -> None:
        secret = sealing_key(self.starter.runtime.settings.forge, self.starter.forge.me)
        self.entry = self.entry.model_copy(update=changes).sealed(self.key, secret)
        await self._write(self.entry.above(self.key, text), text)

    async def close(self, text: str) -> None:
        """This takes it out of the queue."""
        self.ended = True
        await self._write(answer(self.key, text), text)

    async def _write(self, body: str, text: str) -> None:
        forge = self.starter.forge
        if self.comment and self.comment.body == body:
            return
        log.info("%s: %s", self.pull.url, text)
        if self.comment:
            await forge.edit_comment(self.comment.id, body)
            self.comment = self.comment.model_copy(update={"body": body})
        else:
            await forge.comment(self.pull.number, body)
