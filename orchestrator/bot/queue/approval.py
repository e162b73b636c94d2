"""The bot's `approve` and `merge` commands apply only to the commit that their author saw."""

from orchestrator.bot.starter import Starter
from orchestrator.bot.thread.discussion import Discussion
from orchestrator.bot.thread.orders import Order
from orchestrator.forge.values import Pull
from worktrees.errors import InputError


def require_seen(talk: Discussion, pull: Pull, order: Order) -> None:
    head = talk.ledger.head
    known = head if head and head.commit == pull.head else None
    if known.since > order.event.at.timestamp() if known else pull.fork:
        name = "then repeat the order" if known else "have it verified, then repeat the order"
        raise InputError(f"{pull.head} may be newer than the order.", f"Look at it, {name}.")


async def approve(starter: Starter, talk: Discussion, pull: Pull, order: Order) -> str:
    require_seen(talk, pull, order)
    who = order.event.author.login
    text = None if talk.has_record else f"{who} approved {pull.head}."
    await talk.write(talk.ledger.model_copy(update={"approved": pull.head}), text)
    if starter.is_ours(pull) and pull.draft:
        await starter.forge.mark_ready(pull)
    return f"Approved {pull.head}. Its holds will not stop a merge; a failing test still does."
