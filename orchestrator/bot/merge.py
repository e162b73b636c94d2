"""The bot's `approve` and `merge` commands apply only to the commit that their author saw."""

from orchestrator.bot.check.verify import prepare
from orchestrator.bot.starter import Starter
from orchestrator.bot.thread.discussion import Discussion
from orchestrator.bot.thread.orders import Order
from orchestrator.bot.thread.text import code, counted, inert
from orchestrator.bot.thread.trust import Trust
from orchestrator.changes.merge_queue import MergeQueue, check_target
from orchestrator.forge.values import Pull
from worktrees.errors import InputError
from worktrees.git.branches import Branches
from worktrees.git.mirror import Mirror


class _Base(Branches):
    """The forge's branches, for the merge queue to move on one order."""

    def __init__(self, starter: Starter, mirror: Mirror, pull: Pull, order: Order) -> None:
        forge = starter.forge
        super().__init__(mirror, url=forge.repository.clone_url, renew=forge.git_header)
        self._starter, self._pull, self._order = starter, pull, order
        self._heads = [pull.head]

    async def advance(self, branch: str, new: str, expected: str) -> bool:
        await self._require_standing()
        forge = self._starter.forge
        if not forge.notices_merges and await self.tip(branch) == expected:
            # Only a branch of our own is brought up to the tested merge.
            if self._starter.is_ours(self._pull) and len(self._heads) == 1:
                moved = await super().advance(self._pull.branch, new, self._pull.head)
                self._heads += [new] * moved
            if new in self._heads and await forge.fast_forward(self._pull.number, new):
                return True
        return await super().advance(branch, new, expected)

    async def _require_standing(self) -> None:
        """Check the order again, since people may have changed their minds while tests ran."""
        forge, number = self._starter.forge, self._pull.number
        pull, talk = await forge.pull(number), await Discussion.read(forge, number)
        trust = Trust(forge, self._starter.runtime.settings.bot)
        later = [each for each in talk.since(self._order.event) if each.at >= self._order.event.at]
        if stop := await trust.last_stop(later):
            raise InputError(f"{stop.author.login} has stopped it.")
        if not pull.open or pull.head not in self._heads or pull.base != self._pull.base:
            raise InputError("The pull request changed while it was tested.", "Repeat the order.")
        await forge.check_merge(pull, self._order.event.author.login)


def _require_seen(talk: Discussion, pull: Pull, order: Order) -> None:
    head = talk.ledger.head
    known = head if head and head.commit == pull.head else None
    if known.since > order.event.at.timestamp() if known else pull.fork:
        name = "then repeat the order" if known else "have it verified, then repeat the order"
        raise InputError(f"{pull.head} may be newer than the order.", f"Look at it, {name}.")


async def approve(starter: Starter, talk: Discussion, pull: Pull, order: Order) -> str:
    _require_seen(talk, pull, order)
    who = order.event.author.login
    text = None if talk.has_record else f"{who} approved {pull.head}."
    await talk.write(talk.ledger.model_copy(update={"approved": pull.head}), text)
    if starter.is_ours(pull) and pull.draft:
        await starter.forge.mark_ready(pull)
    return f"Approved {pull.head}. Its holds will not stop a merge; a failing test still does."


async def merge(starter: Starter, talk: Discussion, pull: Pull, order: Order) -> str:
    _require_seen(talk, pull, order)
    settings, name = starter.runtime.settings, f"#{pull.number}"
    if pull.draft:
        raise InputError("This is a draft.", "Approve it or mark it ready first.")
    await starter.forge.check_merge(pull, order.event.author.login)
    mirror, target = await prepare(starter, pull)
    branches = _Base(starter, mirror, pull, order)
    await check_target(branches, pull.base, target.project)
    async with starter.runtime.repositories.open(mirror, target) as repository:
        queue = MergeQueue(
            repository,
            branches,
            pull.base,
            settings.commit,
            [name] if talk.ledger.approved == pull.head else [],
        )
        landing = await queue.land({name: pull.head}, since=target.base)
    for refusal in landing.rejected:
        hint = f" Say `@{settings.bot.name} approve` to accept that." if refusal.needs_human else ""
        return f"**Not merged.** {inert(refusal.reason)}{hint}"
    await starter.forge.mark_merged(pull, landing.commit)
    tests = counted(landing.tests_run, "test")
    merged = f"**Merged** into {code(pull.base)} as {landing.commit}. {tests} ran."
    return " ".join([merged, *landing.warnings])
