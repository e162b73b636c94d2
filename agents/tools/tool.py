"""`Tool` defines a tool that a model can call, and `ToolError` reports a call that failed."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from agents.models.model import Arguments, Block
from agents.protocols import Workspace


class ToolError(Exception):
    """A call that failed in a way the model can put right. The message is its result."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: Block
    """The JSON Schema of the arguments, as the model is shown it."""
    call: Callable[[Arguments, Workspace], Awaitable[str]]
    """Returns the result or raises ToolError. It is cancelled at the deadline, and its output is
    clipped by the caller."""
    validate: Callable[[Arguments], object] | None = None
    """Raises ToolError on bad arguments, before anything runs or a person is asked. Pure."""
    risky: bool = False
    """Has an effect outside the sandbox, so that each call waits for a person's approval."""
    writes: bool = False
    """May change the worktree, so that each call is followed by a checkpoint."""

    @property
    def definition(self) -> Block:
        return {"name": self.name, "description": self.description, "input_schema": self.schema}
