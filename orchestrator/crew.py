"""Starts agents: each gets a durable journal, a workspace, a budget and one of the job slots."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel

from agents.contract import Budget
from agents.knowledge import Knowledge
from agents.model import AgentId
from agents.seams import Journal
from agents.session import Session
from orchestrator.adviser import Adviser
from orchestrator.config.limits import Limits
from orchestrator.meter import Meter
from orchestrator.services import Services
from orchestrator.sites import Site
from orchestrator.workspace import Keeper, LeasedWorkspace

T = TypeVar("T", bound=BaseModel)


def hop_budget(limits: Limits) -> Budget:
    return Budget(
        steps=limits.max_steps, tool_calls=limits.max_tool_calls, cost=limits.max_hop_cost
    )


@dataclass(frozen=True)
class Post:
    """Where an agent is put to work, and with what."""

    agent: AgentId
    model: str
    commit: str
    """What git shows as HEAD."""
    tree: str
    budget: Budget
    seconds: float


@dataclass
class Crew:
    services: Services
    site: Site
    keeper: Keeper
    meter: Meter
    knowledge: Knowledge

    async def send(self, post: Post, kind: type[T], role: Callable[[Session], Awaitable[T]]) -> T:
        """Hold one conversation, or carry on the one that was recorded under this agent's key."""
        services, agent = self.services, post.agent

        async def converse(journal: Journal) -> T:
            workspace = LeasedWorkspace(
                self.site.pool, self.keeper, agent.key, post.commit, post.tree
            )
            async with workspace:
                session = Session(
                    agent=agent,
                    model=services.model,
                    model_id=post.model,
                    journal=journal,
                    workspace=workspace,
                    supervisor=self.meter,
                    budget=post.budget,
                    seconds=post.seconds,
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
