"""These Protocols declare what the orchestrator gives an agent. The loop builds none of them."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Protocol, TypeVar

from pydantic import BaseModel

from agents.models.model import AgentId, Charge
from agents.outcome import Stop

if TYPE_CHECKING:
    from worktrees.pool.worktree import Worktree

T = TypeVar("T", bound=BaseModel)


class Journal(Protocol):
    async def step(self, name: str, kind: type[T], action: Callable[[], Awaitable[T]]) -> T:
        """Run an action once and record its result; after a crash, return the recorded one.

        Steps are taken one at a time. Code between them must depend on their results alone: it
        reads no clock, no file and nothing that the supervisor knows.
        """
        ...


class Workspace(Protocol):
    """An agent's files. Replaying recorded steps only sets `tree`, and touches no disk."""

    tree: str

    async def open(self) -> "Worktree":
        """The worktree, restored to `tree` on first use. Call it inside a step."""
        ...

    async def checkpoint(self) -> str:
        """Snapshot the files, keep them safe, and return their tree. Call it inside a step."""
        ...


class Standing(BaseModel, frozen=True, extra="forbid"):
    """The state of the budgets and all else that an agent shares with the rest of its run."""

    stop: Stop | None = None
    """Set when the contract's, the run's or the day's budget is spent."""
    cost_left: float
    amendments: tuple[str, ...] = ()
    """All that a person has added to the goal so far, oldest first."""


class Supervisor(Protocol):
    """The run, as its agents see it. Call these inside a step."""

    async def standing(self, agent: AgentId) -> Standing:
        """Asked before each model call."""
        ...

    async def charge(self, agent: AgentId, charge: Charge) -> None:
        """Told of every reply that costs money, even one that is then thrown away."""
        ...

    async def permit(self, agent: AgentId, call_id: str, description: str) -> bool:
        """Wait for a person to allow or refuse a risky call. The step may be cancelled meanwhile
        and taken again days later."""
        ...

    def report(self, agent: AgentId, step: int, action: str, *, in_tool: bool = False) -> None:
        """Say what the agent is doing now, for the live view."""
        ...
