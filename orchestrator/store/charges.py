"""Each charge is stored at once, because a reply that a crash then loses was still paid for."""

import time
from collections.abc import Sequence
from math import inf
from typing import TYPE_CHECKING, Any, Literal

from orchestrator.records.run import Spend
from orchestrator.store.database import Database

if TYPE_CHECKING:  # Slow to import, and `status` adds no charge.
    from agents.models.model import AgentId, Charge

DAY = 86400
SUMS = (
    "sum(cost), count(*), sum(input_tokens), sum(output_tokens), "
    "sum(cache_read_tokens), sum(cache_write_tokens), sum(unpriced)"
)


def spend_from(sums: Sequence[Any]) -> Spend:
    """Read the columns that `SUMS` selects."""
    return Spend(**dict(zip(Spend.model_fields, sums, strict=True)))


class Charges:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def add(self, agent: "AgentId", charge: "Charge") -> None:
        await self._db.change(
            "INSERT INTO charges VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(agent.run, agent.contract, agent.role, charge.model, time.time(), charge.cost),
            *(charge.input_tokens, charge.output_tokens),
            *(charge.cache_read_tokens, charge.cache_write_tokens, int(not charge.priced)),
        )

    async def today(self) -> float:
        """Dollars spent since midnight UTC."""
        sql = "SELECT coalesce(sum(cost), 0) FROM charges WHERE at >= ?"
        return float((await self._db.rows(sql, time.time() // DAY * DAY))[0][0])

    async def without_run(self, before: float) -> set[str]:
        """Who was last charged before that time and has no record: a removed run, or a `verify`."""
        sql = "SELECT run FROM charges GROUP BY run HAVING max(at) <= ? EXCEPT SELECT id FROM runs"
        return {run for (run,) in await self._db.rows(sql, before)}

    async def totals(
        self,
        by: Literal["run", "contract", "role", "model"],
        *,
        run: str | None = None,
        since: float = 0,
        until: float = inf,
    ) -> dict[str, Spend]:
        where, *values = ("run = ?", run) if run else ("at >= ? AND at < ?", since, until)
        sql = f"SELECT {by}, {SUMS} FROM charges WHERE {where} GROUP BY {by}"
        rows = await self._db.rows(sql, *values)
        return {key: spend_from(sums) for key, *sums in rows}
