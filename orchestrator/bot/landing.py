"""`approve` and `merge` on a pull request. Each holds only for the commit that its giver saw."""

from orchestrator.bot.conversation import Conversation
from orchestrator.bot.desk import Desk
from orchestrator.bot.judging import prepare
from orchestrator.bot.orders import Order
from orchestrator.bot.text import code, counted, inert
from orchestrator.forge.values import Pull
from orchestrator.merge_queue import MergeQueue
from worktrees.branches import Branches
from worktrees.errors import SetupError
from worktrees.mirror import Mirror


class _Base(Branches):
    """Lets the forge itself move the base where it can, so that it records a merge."""

    def __init__(self, desk: Desk, mirror: Mirror, pull: Pull, header: str) -> None:
        super().__init__(mirror, url=desk.forge.repository.clone_url, auth_header=header)
        self._desk, self._pull = desk, pull

    async def advance(self, branch: str, new: str, expected: str) -> bool:
        forge, pull = self._desk.forge, self._pull
        if await self.tip(branch) != expected:
            return False
        # Only a branch of our own is brought up to the tested merge.
        at_head = new == pull.head or (
            self._desk.is_ours(pull) and await super().advance(pull.branch, new, pull.head)
        )
        if at_head and await forge.fast_forward(pull.model_copy(update={"head": new})):
            return True
        return await super().advance(branch, new, expected)


def _require_seen(talk: Conversation, pull: Pull, order: Order) -> None:
    head = talk.ledger.head
    known = head if head and head.commit == pull.head else None
    if known.since > order.event.at.timestamp() if known else pull.fork:
        name = "then repeat the order" if known else "have it verified, then repeat the order"
        raise SetupError(f"{pull.head} may be newer than the order.", f"Look at it, {name}.")


async def approve(desk: Desk, talk: Conversation, pull: Pull, order: Order) -> str:
    _require_seen(talk, pull, order)
    who = order.event.author.login
    text = None if talk.has_record else f"{who} approved {pull.head}."
    await talk.write(talk.ledger.model_copy(update={"approved": pull.head}), text)
    if desk.is_ours(pull):
        await desk.forge.set_status(pull.head, "success", f"Approved by {who}")
        if pull.draft:
            await desk.forge.mark_ready(pull)
    return f"Approved {pull.head}. Its holds will not stop a merge; a failing test still does."


async def merge(desk: Desk, talk: Conversation, pull: Pull, order: Order) -> str:
    _require_seen(talk, pull, order)
    settings, name = desk.runtime.settings, f"#{pull.number}"
    if pull.draft:
        raise SetupError("This is a draft.", "Approve it or mark it ready first.")
    mirror, target = await prepare(desk, pull)
    async with desk.runtime.sites.open(mirror, target) as site:
        queue = MergeQueue(
            site,
            _Base(desk, mirror, pull, await desk.forge.git_header()),
            pull.base,
            (settings.commit.name, settings.commit.email),
            [name] if talk.ledger.approved == pull.head else [],
        )
        landing = await queue.land({name: pull.head})
    for refusal in landing.rejected:
        hint = f" Say `@{settings.bot.name} approve` to accept that." if refusal.needs_human else ""
        return f"**Not merged.** {inert(refusal.reason)}{hint}"
    await desk.forge.mark_merged(pull, landing.commit)
    tests = counted(landing.tests_run, "test")
    return f"**Merged** into {code(pull.base)} as {landing.commit}. {tests} ran."
