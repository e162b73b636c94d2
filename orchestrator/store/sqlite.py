"""`Sqlite` keeps the store in one SQLite file, for the processes of one machine."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from orchestrator.store.database import Database, Row, StoreError


class Sqlite(Database):
    shared = False
    driver = "sqlite://"

    def __init__(self, path: Path) -> None:
        super().__init__(
            serial="INTEGER PRIMARY KEY",
            bytes="BLOB",
            now="unixepoch()",
            floor="",  # A cast to a whole number rounds down by itself.
            position="instr",
        )
        self.path, self.url = path, f"sqlite:///{path}"
        self._connection = self.connect(threading.Event())
        self._connection.isolation_level = None
        # One damaged text must not fail a statement that also reads sound ones.
        self._connection.text_factory = lambda data: data.decode(errors="replace")
        self._connection.create_function("unixepoch", 0, time.time)

    def connect(self, unwanted: threading.Event) -> sqlite3.Connection:
        with self._explained():
            connection = sqlite3.connect(
                self.path, timeout=60, isolation_level="IMMEDIATE", check_same_thread=False
            )
            connection.execute("PRAGMA foreign_keys = ON")
        return connection

    def explain(self, error: BaseException) -> StoreError:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return StoreError(
                f"The store {self.path} is corrupt ({error}), and was left as it is.",
                "Restore a backup, or move it aside to start an empty one.",
            )
        return StoreError(
            f"The store {self.path} cannot be used: {error}.",
            "If its disk is full, free some room; otherwise check its permissions. "
            "Then `mergewright resume` carries on any run that this stopped.",
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise self.explain(error) from error

    def _execute(self, sql: str, values: Sequence[object]) -> list[Row]:
        with self._explained():
            return self._connection.execute(sql, values).fetchall()

    def has_table(self, name: str) -> bool:
        return bool(self.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]))

    def add_trigger(self, name: str, event: str, statement: str) -> None:
        self.execute(f"CREATE TRIGGER {name} AFTER {event} BEGIN {statement}; END")

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        from filelock import FileLock  # Slow to import, and only a migration needs it.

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
