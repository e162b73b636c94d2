"""This module enforces a time limit that may become known only while the work is running."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from orchestrator.concurrency import running
from worktrees.checks.report import Report


class OverdueError(Exception):
    """The work was cancelled, because it passed a limit that it had not been given."""


@dataclass(frozen=True)
class LaterLimit:
    report: asyncio.Future[Report]
    seconds: Callable[[Report], float]

    @asynccontextmanager
    async def enforced(self) -> AsyncIterator[float | None]:
        """Gives the limit if it is known, for the work to keep. Otherwise keeps it from outside."""
        if self.report.done():
            yield self.seconds(self.report.result())
            return
        started = asyncio.get_running_loop().time()

        async def set_when_known(timeout: asyncio.Timeout) -> None:
            timeout.reschedule(started + self.seconds(await asyncio.shield(self.report)))

        try:
            async with asyncio.timeout(None) as timeout, running([set_when_known(timeout)]):
                yield None
        except TimeoutError:
            if timeout.expired():
                raise OverdueError from None
            raise
