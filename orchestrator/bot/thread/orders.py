"""An order is something that was asked for on an issue or pull request and is not yet done.

Orders are read from the thread itself, never from a webhook. So an event that is lost, late or
delivered twice changes nothing but when we look.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from orchestrator.bot.thread.commands import Verb
from orchestrator.bot.thread.discussion import Discussion
from orchestrator.bot.thread.trust import Trust
from orchestrator.forge.values import Comment, PullReview, ThreadEvent

MAX_AGE = timedelta(days=7)


@dataclass(frozen=True)
class Order:
    key: str
    verb: Verb
    event: Comment | PullReview


def is_fresh(event: ThreadEvent) -> bool:
    return datetime.now(UTC) - event.at < MAX_AGE


async def commands(talk: Discussion, reviews: list[PullReview], trust: Trust) -> list[Order]:
    """The standing orders that have no answer yet."""
    handled = talk.handled
    return [each for each in await standing_orders(talk, reviews, trust) if each.key not in handled]


async def standing_orders(talk: Discussion, reviews: list[PullReview], trust: Trust) -> list[Order]:
    """Oldest first. A `stop` also withdraws the work that was ordered before it."""
    comments = [each for each in talk.history if isinstance(each, Comment)]
    said: list[Comment | PullReview] = [*comments, *reviews]
    orders, stopped = [], False
    said.sort(key=lambda each: each.at)
    for event in reversed(said):
        if not is_fresh(event) or not (verb := await trust.command(event)):
            continue
        key = f"{'comment' if isinstance(event, Comment) else 'review'}:{event.id}"
        if not stopped or verb in ("stop", "help"):
            orders.append(Order(key, verb, event))
        stopped = stopped or verb == "stop"
    return orders[::-1]
