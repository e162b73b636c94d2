"""Long work names its stages here, and whoever started it may look at them as they go.

The board travels with the task's context, so no function in between has to pass it on. With no
board, nothing is noted and no test is counted.
"""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass(eq=False)
class CaseCount:
    """Of one command that is running. `planned` is 0 where its runner does not say."""

    done: int = 0
    planned: int = 0


@dataclass(eq=False)
class WorkStage:
    name: str
    counts: list[CaseCount] = field(default_factory=list)


_board: ContextVar[list[WorkStage] | None] = ContextVar("board", default=None)
current: ContextVar[WorkStage | None] = ContextVar("stage", default=None)


@contextmanager
def board() -> Iterator[list[WorkStage]]:
    """The stages that are under way, oldest first, of all that is started within."""
    stages: list[WorkStage] = []
    token = _board.set(stages)
    try:
        yield stages
    finally:
        _board.reset(token)


@asynccontextmanager
async def stage(name: str) -> AsyncIterator[None]:
    """Also serves as the decorator of an async function."""
    stages, outer = _board.get(), current.get()
    if stages is None or (outer and outer.name == name):
        yield
        return
    stages.append(new := WorkStage(name))
    token = current.set(new)
    try:
        yield
    finally:
        current.reset(token)
        stages.remove(new)
