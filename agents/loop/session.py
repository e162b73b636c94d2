"""A session holds everything that one conversation needs from its caller."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from agents.contract import Budget
from agents.models.model import AgentId, Model
from agents.protocols import Journal, Supervisor, Workspace
from agents.tools.tool import Tool

if TYPE_CHECKING:
    from agents.knowledge.gathering import Knowledge


@dataclass(frozen=True)
class Session:
    agent: AgentId
    model: Model
    model_id: str
    journal: Journal
    workspace: Workspace
    supervisor: Supervisor
    budget: Budget
    seconds: float
    """Agent time left, commands included."""
    artifacts: Path
    """A folder for output that is too long to show whole."""
    knowledge: "Knowledge"
    extra_tools: Sequence[Tool] = ()
    context_tokens: int = 160_000
    """The size of prompt past which the conversation is compacted."""
