"""One connection to SQLite or PostgreSQL, for the SQL that both accept.

The drivers are used directly because importing SQLAlchemy takes longer than all of `status`.
"""

import asyncio
import sqlite3
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from worktrees.errors import SetupError

Row = tuple[Any, ...]
OUTAGE_SECONDS = 120


class StoreError(SetupError):
    """The database cannot be used. What it holds is left as it was."""


class Database(ABC):
    url: str
    shared: bool
    """Whether other machines, with other disks, may use it."""
    dialect: dict[str, str]

    def __init__(self) -> None:
        self._lock = threading.RLock()

    async def rows(self, sql: str, *values: object) -> list[Row]:
        """Run one statement, in a transaction of its own."""
        return await asyncio.to_thread(self.execute, sql, values)

    def execute(self, sql: str, values: Sequence[object] = ()) -> list[Row]:
        with self._lock:
            return self._execute(sql.format_map(self.dialect), values)

    @abstractmethod
    def _execute(self, sql: str, values: Sequence[object]) -> list[Row]: ...

    @abstractmethod
    def has_table(self, name: str) -> bool: ...

    @abstractmethod
    @contextmanager
    def exclusively(self) -> Iterator[None]:
        """One transaction, which no other process runs at the same time."""

    @abstractmethod
    def shrink(self) -> None:
        """Give the space of deleted rows back."""

    @abstractmethod
    def close(self) -> None: ...


class Sqlite(Database):
    shared = False

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self.url = f"sqlite:///{path}"
        self.dialect = {"serial": "INTEGER PRIMARY KEY", "bytes": "BLOB", "now": "unixepoch()"}
        with self._explained():
            self._connection = sqlite3.connect(
                path, timeout=60, isolation_level=None, check_same_thread=False
            )
        self._connection.create_function("unixepoch", 0, time.time)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorname", "")
            if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                cause = f"The store {self.path} is corrupt ({error}), and was left as it is."
                raise StoreError(cause, "Restore a backup, or move it aside.") from error
            cause = f"The store {self.path} cannot be used: {error}."
            raise StoreError(cause, "Check its disk's free space and permissions.") from error

    def _execute(self, sql: str, values: Sequence[object]) -> list[Row]:
        with self._explained():
            return self._connection.execute(sql, values).fetchall()

    def has_table(self, name: str) -> bool:
        return bool(self.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]))

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        # Turning WAL on does not wait for other connections, hence the file lock.
        with FileLock(f"{self.path}.lock"), self._explained(), self._connection:
            self.execute("PRAGMA auto_vacuum = INCREMENTAL")
            self.execute("PRAGMA journal_mode = WAL")
            self.execute("BEGIN IMMEDIATE")
            yield

    def shrink(self) -> None:
        with self._lock, self._explained():
            self._connection.executescript(
                "PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)"
            )

    def close(self) -> None:
        with self._lock:
            self._connection.close()


class Postgres(Database):
    shared = True

    def __init__(self, url: str) -> None:
        import psycopg

        super().__init__()
        self.url = "postgresql://" + url.partition("://")[2]
        self.dialect = {
            "serial": "BIGSERIAL PRIMARY KEY",
            "bytes": "BYTEA",
            "now": "extract(epoch FROM now())::float8",
        }
        self._closed = threading.Event()
        try:
            self._connect()
        except psycopg.Error as error:
            raise self._unreachable(error) from None

    def _connect(self) -> None:
        import psycopg

        self._connection = psycopg.connect(
            self.url, autocommit=True, connect_timeout=5, tcp_user_timeout=15_000
        )

    def _unreachable(self, error: Exception) -> StoreError:
        # A URL that cannot be parsed is quoted in the driver's message, password and all.
        said = str(error).splitlines()[0] if "connection" in str(error) else "its URL is malformed"
        return StoreError(
            f"The database cannot be reached: {said.replace(self.url, 'the URL')}.",
            "Check that it is running and that MERGEWRIGHT_DATABASE_URL is right.",
        )

    def _execute(self, sql: str, values: Sequence[object]) -> list[Row]:
        import psycopg

        give_up = time.monotonic() + OUTAGE_SECONDS
        while True:
            try:
                if self._connection.broken:
                    self._connect()
                cursor = self._connection.execute(sql.replace("?", "%s"), values)
                return cursor.fetchall() if cursor.description else []
            except psycopg.Error as error:
                if not self._connection.broken:
                    cause = f"The database refused a statement: {error}."
                    raise StoreError(cause, "Check its free space and permissions.") from error
                if time.monotonic() > give_up or self._closed.wait(0.5):
                    raise self._unreachable(error) from error

    def has_table(self, name: str) -> bool:
        return bool(self.execute("SELECT to_regclass(?)", [name])[0][0])

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        with self._connection.transaction():
            self.execute("SELECT pg_advisory_xact_lock(hashtext('mergewright'))")
            yield

    def shrink(self) -> None:
        """The server's autovacuum sees to it."""

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            self._connection.close()


def connect(url: str | None, home: Path) -> Database:
    if url is None:
        return Sqlite(home / "state.db")
    if url.startswith("sqlite:///"):
        return Sqlite(Path(url.removeprefix("sqlite:///")).resolve())
    if url.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
        return Postgres(url)
    raise StoreError(
        "The database URL is of an unknown kind.",
        "Write postgresql://user:password@host/name, or unset it to use SQLite.",
    )
