"""`Rulings` stores the outcome of each `verify` and `merge`. One is written once, when it ends."""

import json
from collections.abc import Collection
from typing import Any

from orchestrator.records.ruling import Ruling
from orchestrator.store.corruption import Skipped, decoding, readable, warn
from orchestrator.store.database import Database, Row, marks
from orchestrator.store.titles import Titles
from worktrees.errors import InputError

_ALL = 2**31 - 1


def _ruling(row: Row) -> Ruling:
    with decoding(row[0]):
        return Ruling.model_validate(json.loads(row[1]))


class Rulings:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def add(self, ruling: Ruling, report: dict[str, Any]) -> None:
        await Titles(self._db).add(ruling)
        # File names can hold lone surrogates, which only `json` writes.
        await self._db.rows(
            "INSERT INTO rulings VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
            *(ruling.id, ruling.created, json.dumps(ruling.model_dump()), json.dumps(report)),
        )

    async def find(self, name: str) -> Ruling | None:
        """The ruling whose id starts so. Runs have ids of the same form, so they count too."""
        name = name.strip().lower().encode(errors="replace").decode()
        rows = await self._db.rows(
            "SELECT id, record FROM rulings WHERE id >= ? "
            "UNION ALL SELECT id, NULL FROM runs WHERE id >= ? ORDER BY id LIMIT 2",
            *(name, name),
        )
        rows = [row for row in rows if name and row[0].startswith(name)]
        if len(rows) > 1:
            raise InputError(f"Several runs start with {name!r}.", "Give more of the id.")
        return _ruling(rows[0]) if rows and rows[0][1] is not None else None

    async def report(self, ruling_id: str) -> dict[str, Any]:
        """A `Verification` or a `Landing`, as JSON. Empty if `gc` has just removed it."""
        rows = await self._db.rows("SELECT report FROM rulings WHERE id = ?", ruling_id)
        with decoding(ruling_id):
            return dict(json.loads(rows[0][0])) if rows else {}

    async def latest(
        self, limit: int = _ALL, *, since: float = 0, skipped: Skipped = warn
    ) -> list[Ruling]:
        """Those of the newest that can be read, newest first."""
        sql = "SELECT id, record FROM rulings WHERE created >= ? ORDER BY created DESC LIMIT ?"
        return readable(_ruling, await self._db.rows(sql, since, limit), skipped)

    async def each(self, ids: Collection[str], skipped: Skipped = warn) -> list[Ruling]:
        """Those of these that exist and can be read, oldest first."""
        sql = f"SELECT id, record FROM rulings WHERE id IN ({marks(ids)}) ORDER BY created"
        return readable(_ruling, await self._db.rows(sql, *ids), skipped) if ids else []

    async def ages(self) -> dict[str, float]:
        """When each began."""
        return dict(await self._db.rows("SELECT id, created FROM rulings"))

    async def delete(self, ruling_id: str) -> None:
        await self._db.rows("DELETE FROM rulings WHERE id = ?", ruling_id)
        await Titles(self._db).delete(ruling_id)
