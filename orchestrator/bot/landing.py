"""`approve` and `merge` on a pull request. Each holds only for the commit that its giver saw."""

from orchestrator.bot.conversation import Conversation
from orchestrator.bot.desk import Desk
from orchestrator.bot.forges import branches_of
from orchestrator.bot.judging import prepare
from orchestrator.bot.orders import Order
from orchestrator.bot.text import code, inert
from orchestrator.forge.values import Pull
from orchestrator.merge_queue import MergeQueue
from worktrees.errors import SetupError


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
            await branches_of(desk.forge, mirror),
            pull.base,
            (settings.commit.name, settings.commit.email),
            [name] if talk.ledger.approved == pull.head else [],
        )
        landing = await queue.land({name: pull.head})
    for refusal in landing.rejected:
        hint = f" Say `@{settings.bot.name} approve` to accept that." if refusal.needs_human else ""
        return f"**Not merged.** {inert(refusal.reason)}{hint}"
    await desk.forge.mark_merged(pull, landing.commit)
    return f"**Merged** into {code(pull.base)} as {landing.commit}. {landing.tests_run} tests ran."
