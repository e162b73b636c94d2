"""Starts agents: each gets a durable journal, a workspace, a budget and one of the job slots."""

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
from orchestrator.config.limits import Limits
from orchestrator.dispatch.adviser import Adviser
from orchestrator.dispatch.run_budget import RunBudget
from orchestrator.dispatch.services import Services
from orchestrator.dispatch.workspace import LeasedWorkspace, Snapshots

T = TypeVar("T", bound=BaseModel)


def hop_budget(limits: Limits) -> Budget:
    return Budget(
        steps=limits.max_steps, tool_calls=limits.max_tool_calls, cost=limits.max_hop_cost
    )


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
        """Hold one conversation, or carry on the one that was recorded under this agent's key."""
        services, agent = self.services, spec.agent

        async def converse(journal: Journal) -> T:
            workspace = LeasedWorkspace(
                self.repository.pool, self.snapshots, agent.key, spec.commit, spec.tree
            )
            async with workspace:
                session = Session(
                    agent=agent,
                    model=services.model,
                    model_id=spec.model,
                    journal=journal,
                    workspace=workspace,
                    supervisor=self.meter,
                    budget=spec.budget,
                    seconds=spec.seconds,
                    artifacts=services.settings.home / "artifacts" / agent.run,
                    knowledge=self.knowledge,
                    extra_tools=services.tools_for(agent.role),
                )
                return await role(session)

        await services.model.warm_up()
        self.meter.report(agent, 0, "waiting for a job slot")
        async with services.agent_slots:
            self.meter.report(agent, 0, f"starting the {agent.role}")
            return await services.engine.once(agent.key, kind, converse)

    @property
    def adviser(self) -> Adviser:
        return Adviser(self.services, self.meter)
