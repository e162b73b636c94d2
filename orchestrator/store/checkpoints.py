"""`Checkpoints` stores a run's tree and commit ids, and their packs if machines share no disk."""

from orchestrator.store.database import Database
from orchestrator.store.runs import ReplacedError


class Checkpoints:
    def __init__(self, database: Database, owner: str) -> None:
        self._db = database
        self._owner = owner

    async def add(self, run_id: str, name: str, object_id: str, pack: bytes | None) -> None:
        if not await self._db.change(
            "INSERT INTO checkpoints (run, name, object, pack) SELECT ?, ?, ?, ? WHERE NOT EXISTS "
            "(SELECT 1 FROM runs WHERE id = ? AND coalesce(owner, '') <> ?)",
            *(run_id, name, object_id, pack, run_id, self._owner),
        ):
            raise ReplacedError(run_id)

    async def delete(self, run_id: str) -> None:
        await self._db.rows("DELETE FROM checkpoints WHERE run = ?", run_id)

    async def latest(self, run_id: str) -> dict[str, str]:
        """The last object kept under each name."""
        sql = "SELECT name, object FROM checkpoints WHERE run = ? ORDER BY id"
        return dict(await self._db.rows(sql, run_id))

    async def packs(self, run_id: str) -> list[bytes]:
        """Oldest first, since each builds on those before it."""
        sql = "SELECT pack FROM checkpoints WHERE run = ? AND pack IS NOT NULL ORDER BY id"
        return [bytes(pack) for (pack,) in await self._db.rows(sql, run_id)]
