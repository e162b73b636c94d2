"""`DailyFigures` keeps each day's sums, and reads a day again only once it has changed."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from orchestrator.insight.sums import Cell, Sums, cells_of
from orchestrator.store.charges import DAY
from orchestrator.store.corruption import CorruptRunError
from orchestrator.store.figures import begun_and_charged, changes_by_day, read_figures
from orchestrator.store.store import Store


@dataclass(frozen=True)
class DayFigures:
    cells: list[Cell]
    """Of the runs that began on it, with their charges of any day."""
    paid: Sums
    """Every charge that was made on it, be it for a `verify` or for a run that is gone."""
    corrupt: list[CorruptRunError]


class DailyFigures:
    def __init__(self, store: Store, shown: Callable[[str], str]) -> None:
        """`shown` makes a repository's address fit to print."""
        self._store, self._shown = store, shown
        self._changes: dict[int, int] = {}
        self._days: dict[int, DayFigures] = {}
        self._reading = asyncio.Lock()

    async def read(self) -> dict[int, DayFigures]:
        async with self._reading:
            # Counted first, so that a write during the reading makes its day stale again.
            changes = await changes_by_day(self._store.database)
            stale = {day for day, count in changes.items() if self._changes.get(day) != count}
            for day in list(stale) if self._days else ():
                stale |= await begun_and_charged(self._store.database, day)
            self._days = self._days | {day: await self._read_day(day) for day in stale}
            self._changes = changes
            return self._days

    async def _read_day(self, day: int) -> DayFigures:
        start, end, corrupt = day * DAY, (day + 1) * DAY, list[CorruptRunError]()
        runs = await read_figures(self._store.database, self._shown, start, corrupt.append, end)
        paid = Sums()
        spends = await self._store.ledger.totals("model", since=start, until=end)
        for model, spend in spends.items():
            paid.add_spend(model, spend)
        return DayFigures(await asyncio.to_thread(cells_of, runs), paid, corrupt)
