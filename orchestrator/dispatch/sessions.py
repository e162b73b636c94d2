"""This module builds the `Session` of every conversation, for the launcher and the adviser."""

from typing import NoReturn

from agents.contract import Budget
from agents.knowledge.gathering import Knowledge
from agents.loop.session import Session
from agents.models.model import AgentId
from agents.protocols import Journal, Supervisor, Workspace
from orchestrator.dispatch.services import Services


class _NoFiles:
    tree = ""

    async def open(self) -> NoReturn:
        raise RuntimeError("a small call has no worktree")

    checkpoint = open


def new_session(
    services: Services,
    supervisor: Supervisor,
    journal: Journal,
    agent: AgentId,
    *,
    model: str,
    budget: Budget,
    seconds: float,
    workspace: Workspace | None = None,
    knowledge: Knowledge | None = None,
) -> Session:
    """A session with no workspace is for a small call, and gets no MCP tools either."""
    return Session(
        agent=agent,
        model=services.model,
        model_id=model,
        journal=journal,
        workspace=workspace or _NoFiles(),
        supervisor=supervisor,
        budget=budget,
        seconds=seconds,
        artifacts=services.settings.home / "artifacts" / agent.run,
        knowledge=knowledge or Knowledge(),
        extra_tools=services.tools_for(agent.role) if workspace else (),
        context_tokens=services.settings.models.prompt_limit(model),
    )
