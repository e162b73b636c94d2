"""`Owners` tells which of the processes that own runs are alive.

Each holds a file lock, which the kernel drops the moment it dies. Machines that share only a
database go by heartbeats, on the database's clock.
"""

import asyncio
import fcntl
import math
import secrets
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, nullcontext, suppress
from pathlib import Path

from orchestrator.store.database import Database, StoreError, marks
from orchestrator.supervision import Background

BEAT_SECONDS = 2.0
LEASE_SECONDS = 15.0
PARTING_SECONDS = 2.0
"""How long a process waits to say that it has let go. Its death says so too, only later."""


class Owners:
    def __init__(self, database: Database, home: Path) -> None:
        self._db = database
        self._folder = home / "owners"
        self._last_beat = math.inf
        self._unsure_until = -math.inf
        self.me = secrets.token_hex(8)

    @asynccontextmanager
    async def present(self, background: Background | None = None) -> AsyncIterator[None]:
        """Show other processes that this one is alive, under the id `me`."""
        self._folder.mkdir(exist_ok=True)
        with (self._folder / self.me).open("wb") as mark:
            fcntl.flock(mark, fcntl.LOCK_EX)
            try:
                await self._beat()
                repeating = (background or Background()).repeating
                async with (
                    repeating("heartbeat", self._beat, BEAT_SECONDS)
                    if self._db.shared
                    else nullcontext()
                ):
                    yield
            finally:
                with suppress(StoreError, TimeoutError):
                    await asyncio.wait_for(self.forget(self.me), PARTING_SECONDS)

    async def forget(self, owner: str) -> None:
        await self._db.rows("DELETE FROM owners WHERE id = ?", owner)
        (self._folder / owner).unlink(missing_ok=True)

    async def all(self) -> list[str]:
        return [owner for (owner,) in await self._db.rows("SELECT id FROM owners")]

    async def alive(self, owner: str | None) -> bool:
        return bool(await self.living([owner]))

    async def living(self, owners: Iterable[str | None]) -> set[str]:
        locks = {owner: self._holds_lock(owner) for owner in set(owners) if owner}
        if not self._db.shared:
            return {owner for owner, held in locks.items() if held}
        # One that holds its lock may yet be paused.
        unknown = [owner for owner, held in locks.items() if held is not False and owner != self.me]
        sql = f"SELECT id, {{now}} - seen FROM owners WHERE id IN ({marks(unknown)})"
        ages = await self._db.rows(sql, *unknown) if unknown else []
        lease = math.inf if self._unsure() else LEASE_SECONDS
        return {owner for owner, age in ages if age < lease} | (locks.keys() & {self.me})

    def _holds_lock(self, owner: str) -> bool | None:
        """None for a process of another home, or one that has left."""
        try:
            with (self._folder / owner).open("rb") as mark:
                # Shared, so that two who ask at once do not take each other for the holder.
                fcntl.flock(mark, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            return None
        except BlockingIOError:
            return True
        return False

    def _unsure(self) -> bool:
        """True just after a break in our own heartbeat. If the database was down, nobody else's
        got through either, and they need a moment before they are taken for dead."""
        now = time.monotonic()
        return now - self._last_beat >= LEASE_SECONDS / 2 or now < self._unsure_until

    async def _beat(self) -> None:
        await self._db.rows(
            "INSERT INTO owners VALUES (?, {now}) ON CONFLICT (id) DO UPDATE SET seen = {now}",
            self.me,
        )
        now = time.monotonic()
        if now - self._last_beat >= LEASE_SECONDS / 2:
            self._unsure_until = now + 2 * BEAT_SECONDS
        self._last_beat = now
