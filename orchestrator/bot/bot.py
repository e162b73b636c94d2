"""The bot reads an issue or pull request, and does what is still to be done there."""

import logging
from collections.abc import Sequence

from orchestrator.bot import wording
from orchestrator.bot.check import verify
from orchestrator.bot.check.upkeep import keep_checked, note_approval
from orchestrator.bot.follow_up import FollowUp
from orchestrator.bot.forges import require_unfixed
from orchestrator.bot.grants import UnapprovedError
from orchestrator.bot.queue.approval import approve
from orchestrator.bot.queue.entry import entries
from orchestrator.bot.queue.queue import PullQueue
from orchestrator.bot.starter import CapReachedError, Starter
from orchestrator.bot.sweep.eligibility import SkipError, assess
from orchestrator.bot.thread.commands import parse_command
from orchestrator.bot.thread.discussion import Discussion
from orchestrator.bot.thread.lock import ThreadLock
from orchestrator.bot.thread.orders import Order, commands, is_fresh
from orchestrator.bot.thread.text import inert
from orchestrator.bot.thread.trust import SeenBody, Trust
from orchestrator.forge.errors import ForgeDown
from orchestrator.forge.values import Comment, Pull, PullReview
from orchestrator.records.run import ACTIVE, Run, State
from orchestrator.runtime import control
from orchestrator.store.database import StoreError
from worktrees.errors import InputError, SetupError

log = logging.getLogger(__name__)


class Bot:
    def __init__(self, starter: Starter, *, merges: bool = True) -> None:
        """Without `merges`, it answers `merge` orders and leaves the queue to another job."""
        self.starter = starter
        self.queue = PullQueue(starter)
        self.merges = merges
        self._settings = starter.runtime.settings
        self._turns = ThreadLock(starter.runtime.store, starter.forge.repository.clone_url)

    async def look(self, number: int, sightings: Sequence[SeenBody] = ()) -> None:
        """Safe to call at any time, and again after any failure."""
        starter = self.starter
        trust = Trust(starter.forge, self._settings.bot, sightings)
        # The thread's lock is held as long as its run lasts, so a stop cannot wait for it.
        await self._interrupt(await Discussion.read(starter.forge, number), trust)
        async with self._turns.take(number):
            for run in await starter.unfinished(number):
                await starter.finish(run.id)
            reviews: list[PullReview] = []
            while (talk := await Discussion.read(starter.forge, number)).thread.open:
                reviews = await self._reviews(talk)
                if not (orders := await commands(talk, reviews, trust)):
                    break
                await self._obey(talk, orders[0], trust)
                if orders[0].key not in (await talk.again()).handled:
                    raise ForgeDown(talk.thread.url, "our answer does not show yet")
            # The queue goes first: a pull request that it merges needs no other work.
            if (talk := await self._merge_if_queued(talk)).thread.open:
                await self._unasked(talk, reviews, trust)
                await self._merge_if_queued(talk)  # It may have waited for our own check.
        if any(run.state not in ACTIVE for run in await starter.unfinished(number)):
            raise ForgeDown(talk.thread.url, "finished work is still to be delivered")

    async def _merge_if_queued(self, talk: Discussion) -> Discussion:
        if not (self.merges and entries(talk.history, self.starter.forge.me)):
            return talk
        await self.queue.run_for(talk.thread.number)
        return await talk.again()

    async def _reviews(self, talk: Discussion) -> list[PullReview]:
        return await self.starter.forge.reviews(talk.thread.number) if talk.thread.is_pull else []

    async def _interrupt(self, talk: Discussion, trust: Trust) -> None:
        runtime = self.starter.runtime
        runs = await runtime.store.runs.latest(
            issue_url=talk.thread.url, states=[*ACTIVE, State.ESCALATED]
        )
        if not runs:
            return
        orders = await commands(talk, await self._reviews(talk), trust)
        stopped = any(order.verb == "stop" for order in orders)
        for run in runs:
            if stopped or (run.state in ACTIVE and not talk.thread.open):
                await control.cancel(runtime, run.id)

    async def _unasked(self, talk: Discussion, reviews: list[PullReview], trust: Trust) -> None:
        """Do the work that needs no command. A refusal is only logged, as nobody awaits it."""
        last = talk.history[-1] if talk.history else None
        name = self._settings.bot.name
        if isinstance(last, Comment) and trust.is_own(last) and parse_command(last.body, name):
            log.warning(
                "%s: the bot runs as %s, and takes no orders from that account. "
                "If it is also a person's, set `bot.shared_account`.",
                talk.thread.url,
                last.author.login,
            )
        try:
            if talk.thread.is_pull:
                await self._tend_pull(talk, reviews, trust)
            else:
                await self._follow_label(talk, trust)
        except (SkipError, CapReachedError) as reason:
            log.info("Nothing is started for %s: %s", talk.thread.url, reason)

    async def _follow_label(self, talk: Discussion, trust: Trust) -> None:
        label = talk.labelling(self._settings.sweep.label)
        if label and is_fresh(label) and f"label:{label.id}" not in talk.handled:
            eligible = await assess(talk, trust, self._settings.sweep)
            await self.starter.start(talk, eligible.issue, eligible.orders, needs_room=True)

    async def _tend_pull(self, talk: Discussion, reviews: list[PullReview], trust: Trust) -> None:
        starter = self.starter
        pull = await starter.forge.pull(talk.thread.number)
        if any(attempt.live for attempt in talk.ledger.attempts):
            raise SkipError("a run is working on it")
        if starter.is_ours(pull):
            follow_up = FollowUp(starter, talk, pull, trust)
            if feedback := await follow_up.feedback(reviews):
                try:
                    await follow_up.run(feedback)
                except UnapprovedError as error:  # The feedback stands, and is acted on afterwards.
                    if (key := f"waits:{pull.head[:12]}") not in talk.handled:
                        await talk.reply(key, f"**Waiting.** {inert(str(error))}")
                    log.info("Nothing is started for %s: %s", talk.thread.url, error.cause)
                except CapReachedError as cap:
                    log.info("Nothing is started for %s: %s", talk.thread.url, cap)
                pull = await starter.forge.pull(pull.number)
        if pull.draft or not self._settings.bot.verify_pulls:  # A draft cannot be merged.
            return
        head = talk.ledger.head
        if not starter.is_ours(pull) and (not head or head.commit != pull.head):
            await verify.verify(starter, talk, pull, None, await trust.trusts(pull.author))
        else:
            await keep_checked(starter, pull)

    async def _obey(self, talk: Discussion, order: Order, trust: Trust) -> None:
        log.info("%s: %s says %s.", talk.thread.url, order.event.author.login, order.verb)
        try:
            answer = await self._carry_out(talk, order, trust)
        except (ForgeDown, StoreError):
            raise
        except SetupError as error:
            answer = f"`{order.verb}` was not carried out. {inert(str(error))}"
        if answer:
            log.info("%s: %s", talk.thread.url, answer)
            await talk.reply(order.key, answer)

    async def _carry_out(self, talk: Discussion, order: Order, trust: Trust) -> str | None:
        """The answer, unless the progress comment, the summary or the queue gives it."""
        starter = self.starter
        pull = await starter.forge.pull(talk.thread.number) if talk.thread.is_pull else None
        match order.verb:
            case "help":
                return wording.usage(self._settings.bot.name)
            case "stop":
                return "Stopped. Nothing that was under way here will be published."
            case "fix":
                await self._fix(talk, pull, order, trust)
            case "approve":
                return await self._approve(talk, pull, order)
            case "verify" if pull:
                await verify.verify(starter, talk, pull, order.key, review=True)
            case "merge" if pull:
                await self.queue.admit(pull.number, order)
            case _:
                return f"`{order.verb}` is for pull requests."
        return None

    async def _fix(self, talk: Discussion, pull: Pull | None, order: Order, trust: Trust) -> None:
        if live := [attempt for attempt in talk.ledger.attempts if attempt.live]:
            raise InputError(f"Run {live[-1].run} is working on this.", "Stop it first.")
        if pull is None:
            await require_unfixed(talk)
            issue = (await trust.read(talk, order.event)).issue
            await self.starter.start(talk, issue, (order.key,))
        elif pull.fork:
            raise InputError("The branch is in a fork.", "Nothing is ever pushed to one.")
        elif not self.starter.is_ours(pull) and await self.starter.forge.is_protected(pull.branch):
            # Our account may be let through where the person who gives the order is not.
            raise InputError(f"{pull.branch} is protected.", "Order the fix on an issue.")
        else:
            follow_up = FollowUp(self.starter, talk, pull, trust)
            feedback = await follow_up.feedback(await self._reviews(talk))
            await follow_up.run(feedback | {order.key: await follow_up.words(order.event)})

    async def _approve(self, talk: Discussion, pull: Pull | None, order: Order) -> str | None:
        starter = self.starter
        if run := await self._waiting_run(talk, pull, order):
            if run.question and run.question.kind != "change":  # The others lead to more work.
                await starter.require_budget(run.request.target.limits.max_cost)
            await starter.track(run)
            await control.approve(starter.runtime, run.id)
            await talk.reply(order.key, f"Approved. Run `{run.id}` goes on.")
            await starter.finish(run.id)
            return None
        for link in talk.pulls if pull is None else ():
            if link.closed is None and starter.is_ours(
                linked := await starter.forge.pull(link.number)
            ):
                pull, talk = linked, await Discussion.read(starter.forge, link.number)
                break
        if pull is None:
            raise InputError(
                "No work that this machine keeps waits for approval.", "Order a `fix`."
            )
        title = await starter.forge.reported(pull.head)
        answer = await approve(starter, talk, pull, order)
        await note_approval(starter, pull, order.event.author.login, title)
        return answer

    async def _waiting_run(self, talk: Discussion, pull: Pull | None, order: Order) -> Run | None:
        """The run that was already waiting for a person when the order was given."""
        for run in await self.starter.runtime.store.runs.latest(500, states=[State.ESCALATED]):
            here = run.request.issue.url == talk.thread.url or (pull and run.pushed == pull.head)
            if here and int(run.ended or 0) <= order.event.at.timestamp():
                return run
        return None
