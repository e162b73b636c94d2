"""`CostCap` shares one cap on cost among concurrent runs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class CostCap:
    def __init__(self, cap: float, spent: dict[str, float]) -> None:
        self.spent = spent
        """By task."""
        self._cap = cap
        self._promised: dict[str, float] = {}
        self._changed = asyncio.Condition()

    @property
    def is_empty(self) -> bool:
        return sum(self.spent.values()) >= self._cap

    @asynccontextmanager
    async def allowance(self, task: str, wanted: float) -> AsyncIterator[float]:
        """What the task may have cost in all. Less than `wanted` only if no other run could
        hand some back. Note its cost in `spent` before leaving."""
        async with self._changed:
            await self._changed.wait_for(lambda: self._left(task) >= wanted or not self._promised)
            self._promised[task] = min(wanted, self._left(task))
        try:
            yield self._promised[task]
        finally:
            async with self._changed:
                del self._promised[task]
                self._changed.notify_all()

    def _left(self, task: str) -> float:
        others = (self.spent.keys() | self._promised.keys()) - {task}
        return self._cap - sum(max(self.spent.get(t, 0), self._promised.get(t, 0)) for t in others)
