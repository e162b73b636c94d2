"""The adviser makes the small model calls, which use no files and which a run can do without."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import BaseModel

from agents.loop.session import Session
from agents.models.model import AgentId
from agents.protocols import Journal
from orchestrator.dispatch.hop_budget import ADVICE_BUDGET, ADVICE_SECONDS
from orchestrator.dispatch.run_budget import RunBudget
from orchestrator.dispatch.services import Services
from orchestrator.dispatch.sessions import new_session

V = TypeVar("V")


class _Advice(BaseModel, Generic[V]):
    value: V


@dataclass(frozen=True)
class Adviser:
    services: Services
    meter: RunBudget

    async def consult(
        self,
        agent: AgentId,
        kind: type[V],
        question: Callable[[Session], Awaitable[V]],
        model: str | None = None,
    ) -> V:
        settings = self.services.settings
        advice = _Advice[kind]  # type: ignore[valid-type]

        async def ask(journal: Journal) -> _Advice[V]:
            session = new_session(
                self.services,
                self.meter,
                journal,
                agent,
                model=model or settings.models.small,
                budget=ADVICE_BUDGET,
                seconds=ADVICE_SECONDS,
            )
            return advice(value=await question(session))

        async with self.services.agent_slots:
            return (await self.services.engine.once(agent.key, advice, ask)).value
