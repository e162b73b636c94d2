"""`Publisher` declares what a run needs from a forge. The bot package implements it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Protocol

from orchestrator.records.request import Request
from orchestrator.records.run import Run


@dataclass(frozen=True)
class PushTarget:
    url: str
    auth_header: str | None = field(default=None, repr=False)


class Publisher(Protocol):
    """Each method may be called again after a crash, so each looks before it acts."""

    async def remote(self) -> PushTarget:
        """Where branches go. Asked at each use, since a token may expire."""
        ...

    async def withdrawn(self, run: Run) -> str | None:
        """Why the work is no longer wanted, such as a closed issue. Asked before spending, and
        again before anything is published."""
        ...

    async def publish(self, run: Run, *, draft: bool) -> str | None:
        """Open or update the pull request for `run.branch`, which is pushed, and give its URL.
        For a draft, `run.reason` says what it needs."""
        ...

    async def announce(self, run: Run) -> None:
        """Told of each change of state. The last call comes just before the stop is stored."""
        ...


Publishers = Callable[[Request], Awaitable[Publisher | None]]
