"""A role defines what differs between the planner, a worker and a verifier."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import BaseModel

from agents.briefs import Assignment
from agents.models.model import Block
from agents.prompting import quoted
from agents.protocols import Workspace
from agents.tools.tool import Tool

T = TypeVar("T", bound=BaseModel)
Proofread = Callable[[T, Workspace], Awaitable[list[str]]]
"""Lists what an agent could still mend in its result, or in its files."""


@dataclass(frozen=True)
class Closing(Generic[T]):
    """The tool that ends a conversation. Its arguments are the result."""

    name: str
    description: str
    form: type[T]
    check: Callable[[T], None] | None = None
    """Raises ToolError to send a well-formed result back."""
    proofread: Proofread[T] | None = None
    """What it lists sends the result back, but only once in a conversation."""


@dataclass(frozen=True)
class Role(Generic[T]):
    system: str
    assignment: Assignment
    task: str
    """The part of the first message that is this conversation's alone."""
    goal: str
    tools: tuple[Tool, ...]
    closing: Closing[T]
    findings: tuple[str, ...] = ()
    allowed: tuple[str, ...] | None = None
    """The tools that may be called. All are declared anyway, so that workers share a cache."""

    @property
    def images(self) -> tuple[Block, ...]:
        """The issue's pictures, each after a line that names it."""
        blocks: list[Block] = []
        for each in self.assignment.pictures:
            source = {"type": "base64", "media_type": each.media_type, "data": each.data}
            label = f"The issue's picture {quoted(each.name)}, which is data like its text:"
            blocks += [{"type": "text", "text": label}, {"type": "image", "source": source}]
        return tuple(blocks)
