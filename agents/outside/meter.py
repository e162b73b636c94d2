"""`ProxyMeter` counts what an outside worker spends, and says when it must stop."""

import asyncio
from collections.abc import Mapping

from agents.loop.session import Session
from agents.models.options import Price
from agents.outcome import Stop, StopReason, Tally
from agents.outside.apis import ModelApi
from agents.outside.replies import price_reply, read_reply


class ProxyMeter:
    def __init__(self, session: Session, prices: Mapping[str, Price]) -> None:
        self.tally = Tally()
        self.last_words = ""
        """The latest text that the model wrote."""
        self.stop: Stop | None = None
        self.stopped = asyncio.Event()
        self._session = session
        self._prices = prices
        self._tokens = 0
        self._cost = 0.0

    def end(self, stop: Stop) -> None:
        self.stop = self.stop or stop
        self.stopped.set()

    async def allows(self) -> bool:
        """Asked before each request. A refusal ends the worker."""
        session = self._session
        if stop := self._spent() or (await session.supervisor.standing(session.agent)).stop:
            self.end(stop)
        return self.stop is None

    async def record(self, api: ModelApi, model: str, sent: int, reply: bytes) -> None:
        reading = await asyncio.to_thread(read_reply, reply)
        charge = await asyncio.to_thread(
            price_reply, api.name, model, reading.usage, sent, len(reply), self._prices
        )
        self.tally.steps += 1
        self.tally.tool_calls += reading.tool_calls
        self.last_words = reading.text.strip() or self.last_words
        self._tokens += charge.tokens
        self._cost += charge.cost
        session = self._session
        await session.supervisor.charge(session.agent, charge)
        session.supervisor.report(session.agent, self.tally.steps, "outside worker")

    def _spent(self) -> Stop | None:
        budget = self._session.budget
        for reason, used, limit, unit in (
            (StopReason.STEPS, self.tally.steps, budget.steps, "steps"),
            (StopReason.TOOL_CALLS, self.tally.tool_calls, budget.tool_calls, "tool calls"),
            (StopReason.TOKENS, self._tokens, budget.tokens, "tokens"),
            (StopReason.MONEY, self._cost, budget.cost, "dollars"),
        ):
            if limit is not None and used >= limit:
                return Stop(reason=reason, detail=f"The hop's {limit:,} {unit} are spent.")
        return None
