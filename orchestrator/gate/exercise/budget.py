"""A budget is the time that mutants and the comparison of behaviour share."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from time import monotonic


class TimeBudget:
    def __init__(self, seconds: float) -> None:
        self._end = monotonic() + seconds

    @property
    def left(self) -> float:
        return max(self._end - monotonic(), 0)

    def share(self, fraction: float) -> "TimeBudget":
        """A part of what is left. What the part does not use stays in the whole."""
        return TimeBudget(self.left * fraction)

    @asynccontextmanager
    async def limit(self) -> AsyncIterator[None]:
        """Stops the block, with no error, when the time is up."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self.left):
                yield
