"""Which processes are alive.

Each holds a file lock, which the kernel drops the moment it dies. Machines that share only a
database go by heartbeats, on the database's clock.
"""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from orchestrator.store.database import Database, StoreError

BEAT_SECONDS = 2.0
LEASE_SECONDS = 15.0


class Owners:
    def __init__(self, database: Database, home: Path) -> None:
        self._db = database
        self._folder = home / "owners"
        self._beat = self._steady_since = time.monotonic()
        self.me = secrets.token_hex(8)

    @asynccontextmanager
    async def present(self) -> AsyncIterator[None]:
        """Be alive to others, as `me`."""
        self._folder.mkdir(exist_ok=True)
        path = self._folder / self.me
        with FileLock(path, thread_local=False):
            await self._touch()
            beating = asyncio.create_task(self._keep_beating()) if self._db.shared else None
            try:
                yield
            finally:
                if beating:
                    beating.cancel()
                with suppress(StoreError):
                    await self.forget(self.me)

    async def forget(self, owner: str) -> None:
        (self._folder / owner).unlink(missing_ok=True)
        await self._db.rows("DELETE FROM owners WHERE id = ?", owner)

    async def all(self) -> list[str]:
        return [owner for (owner,) in await self._db.rows("SELECT id FROM owners")]

    async def alive(self, owner: str | None) -> bool:
        if owner is None or owner == self.me:
            return owner is not None
        path = self._folder / owner
        if path.exists():
            with suppress(Timeout), FileLock(path, timeout=0):
                return False
            if not self._db.shared:
                return True
        sql = "SELECT 1 FROM owners WHERE id = ? AND seen > {now} - ?"
        return self._db.shared and bool(await self._db.rows(sql, owner, LEASE_SECONDS))

    @property
    def steady(self) -> bool:
        """False just after a break in our own heartbeat. If the database was down, nobody else's
        got through either, and they need a moment before they are taken for dead."""
        now = time.monotonic()
        unbroken = now - self._beat < LEASE_SECONDS / 2 and now >= self._steady_since
        return unbroken or not self._db.shared

    async def _touch(self) -> None:
        await self._db.rows(
            "INSERT INTO owners VALUES (?, {now}) ON CONFLICT (id) DO UPDATE SET seen = {now}",
            self.me,
        )
        now = time.monotonic()
        if now - self._beat >= LEASE_SECONDS / 2:
            self._steady_since = now + 2 * BEAT_SECONDS
        self._beat = now

    async def _keep_beating(self) -> None:
        while True:
            await asyncio.sleep(BEAT_SECONDS)
            with suppress(StoreError):
                await self._touch()
