"""`Memos` stores small texts by key: webhook deliveries, cursors, lessons and exclusive claims."""

import time

from orchestrator.store.database import Database


class Memos:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def get(self, topic: str, key: str) -> str | None:
        rows = await self._db.rows(
            "SELECT value FROM memos WHERE topic = ? AND key = ?", topic, key
        )
        return rows[0][0] if rows else None

    async def put(self, topic: str, key: str, value: str) -> None:
        await self._db.rows(
            "INSERT INTO memos VALUES (?, ?, ?, ?) "
            "ON CONFLICT (topic, key) DO UPDATE SET value = excluded.value, at = excluded.at",
            *(topic, key, value, time.time()),
        )

    async def claim(self, topic: str, key: str, value: str = "") -> bool:
        """Store a value only if the key is new, and say whether it was."""
        sql = "INSERT INTO memos VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
        return await self._db.change(sql, topic, key, value, time.time())

    async def swap(self, topic: str, key: str, old: str, new: str) -> bool:
        sql = "UPDATE memos SET value = ? WHERE topic = ? AND key = ? AND value = ?"
        return await self._db.change(sql, new, topic, key, old)

    async def turn(self, topic: str, key: str, seconds: float) -> bool:
        """True for at most one caller in that many seconds, by the database's clock."""
        sql = (
            "INSERT INTO memos VALUES (?, ?, '', {now}) ON CONFLICT (topic, key) "
            "DO UPDATE SET at = {now} WHERE abs({now} - memos.at) >= ? RETURNING 1"
        )
        return bool(await self._db.rows(sql, topic, key, seconds))

    async def all(self, topic: str) -> dict[str, str]:
        """Oldest first."""
        sql = "SELECT key, value FROM memos WHERE topic = ? ORDER BY at"
        return dict(await self._db.rows(sql, topic))

    async def delete(self, topic: str, key: str) -> None:
        await self._db.rows("DELETE FROM memos WHERE topic = ? AND key = ?", topic, key)

    async def expire(self, topic: str, before: float) -> None:
        await self._db.rows("DELETE FROM memos WHERE topic = ? AND at < ?", topic, before)
