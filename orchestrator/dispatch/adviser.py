"""Makes the small model calls, which have no files and whose answers a run can do without."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Generic, NoReturn, TypeVar

from pydantic import BaseModel

from agents.contract import Budget
from agents.knowledge.gathering import Knowledge
from agents.loop.session import Session
from agents.models.model import AgentId
from agents.protocols import Journal
from orchestrator.dispatch.run_budget import RunBudget
from orchestrator.dispatch.services import Services

V = TypeVar("V")
SECONDS = 60


class _Advice(BaseModel, Generic[V]):
    value: V


class _NoFiles:
    tree = ""

    async def open(self) -> NoReturn:
        raise RuntimeError("a small call has no worktree")

    checkpoint = open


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
            session = Session(
                agent=agent,
                model=self.services.model,
                model_id=model or settings.models.small,
                journal=journal,
                workspace=_NoFiles(),
                supervisor=self.meter,
                budget=Budget(steps=1),
                seconds=SECONDS,
                artifacts=settings.home / "artifacts" / agent.run,
                knowledge=Knowledge(),
            )
            return advice(value=await question(session))

        async with self.services.agent_slots:
            return (await self.services.engine.once(agent.key, advice, ask)).value
