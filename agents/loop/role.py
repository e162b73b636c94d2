"""A role defines what differs between the planner, a worker and a verifier."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import BaseModel

from agents.briefs import Assignment
from agents.tools.tool import Tool

T = TypeVar("T", bound=BaseModel)


@dataclass(frozen=True)
class Closing(Generic[T]):
    """The tool that ends a conversation. Its arguments are the result."""

    name: str
    description: str
    form: type[T]
    check: Callable[[T], None] | None = None
    """Raises ToolError to send a well-formed result back."""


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
