"""The released `merge` of the bot carried out one order at once, and gave its answer."""

from orchestrator.bot.queue.queue import PullQueue
from orchestrator.bot.starter import Starter
from orchestrator.bot.thread.discussion import Discussion
from orchestrator.bot.thread.orders import Order
from orchestrator.bot.thread.state import answered, ours
from orchestrator.forge.values import Pull


async def merge(desk: Starter, talk: Discussion, pull: Pull, order: Order) -> str:
    queue, me = PullQueue(desk, takes_orders=False), desk.forge.me
    await queue.admit(pull.number, order)
    await queue.run_for(pull.number)
    said = ours((await talk.again()).history, me)
    return next(each for each in said if order.key in answered([each], me)).body.partition("\n")[2]
