"""The launcher starts each agent with a durable journal, a workspace, a budget and a job slot."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel

from agents.contract import Budget
from agents.knowledge.gathering import Knowledge
from agents.loop.session import Session
from agents.models.model import AgentId
from agents.protocols import Journal
from orchestrator.changes.repositories import OpenRepository
from orchestrator.config.settings import Settings
from orchestrator.dispatch.adviser import Adviser
from orchestrator.dispatch.run_budget import RunBudget
from orchestrator.dispatch.services import Services
from orchestrator.dispatch.sessions import new_session
from orchestrator.dispatch.workspace import LeasedWorkspace, Snapshots

T = TypeVar("T", bound=BaseModel)


@dataclass(frozen=True)
class AgentSpec:
    """Where an agent is put to work, and with what."""

    agent: AgentId
    model: str
    commit: str
    """What git shows as HEAD."""
    tree: str
    budget: Budget
    seconds: float


@dataclass
class Launcher:
    services: Services
    repository: OpenRepository
    snapshots: Snapshots
    meter: RunBudget
    knowledge: Knowledge

    async def send(
        self, spec: AgentSpec, kind: type[T], role: Callable[[Session], Awaitable[T]]
    ) -> T:
        """Run one conversation, or resume the one that was recorded under this agent's key."""
        services, agent = self.services, spec.agent

        async def converse(journal: Journal) -> T:
            workspace = LeasedWorkspace(
                self.repository.pool, self.snapshots, agent.key, spec.commit, spec.tree
            )
            async with workspace:
                session = new_session(
                    services,
                    self.meter,
                    journal,
                    agent,
                    model=spec.model,
                    budget=spec.budget,
                    seconds=spec.seconds,
                    workspace=workspace,
                    knowledge=self.knowledge,
                )
                return await role(session)

        engine = await services.load_engine()
        self.meter.report(agent, 0, "waiting for a job slot")
        async with services.agent_slots:
            self.meter.report(agent, 0, f"starting the {agent.role}")
            return await engine.once(agent.key, kind, converse)

    @property
    def settings(self) -> Settings:
        return self.services.settings

    @property
    def adviser(self) -> Adviser:
        return Adviser(self.services, self.meter)
