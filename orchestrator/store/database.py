"""`Database` wraps one connection to SQLite or PostgreSQL, for the SQL that both accept.

The drivers are used directly because importing SQLAlchemy takes longer than all of `status`.
"""

import asyncio
import threading
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from worktrees.errors import MachineError

Row = tuple[Any, ...]
RECEIPTS = "receipts"
"""The topic of the memos in which each client of a server notes its last `change`."""


class StoreError(MachineError):
    """The database cannot be used. What it holds is left as it was."""


class Database(ABC):
    url: str
    shared: bool
    """Whether other machines, with other disks, may use it."""
    driver: str
    """SQLAlchemy's name for it."""

    def __init__(self, **dialect: str) -> None:
        """`dialect` has the words for `{serial}`, `{bytes}` and the like in a statement."""
        self._dialect = dialect
        self._lock = threading.RLock()

    async def rows(self, sql: str, *values: object) -> list[Row]:
        """Run one statement, in a transaction of its own. It may run twice, if the connection
        drops before its answer comes."""
        return await asyncio.to_thread(self.execute, sql, values)

    async def change(self, sql: str, *values: object) -> bool:
        """Make a write that must take effect only once, and say whether it changed a row."""
        return await asyncio.to_thread(self._change, f"{sql} RETURNING 1", values)

    def _change(self, sql: str, values: Sequence[object]) -> bool:
        return bool(self.execute(sql, values))

    def execute(self, sql: str, values: Sequence[object] = ()) -> list[Row]:
        with self._lock:
            return self._execute(sql.format_map(self._dialect), values)

    @abstractmethod
    def _execute(self, sql: str, values: Sequence[object]) -> list[Row]: ...

    @abstractmethod
    def connect(self, unwanted: threading.Event) -> Any:
        """Another connection of the driver's. Setting `unwanted` ends a wait for the server."""

    @abstractmethod
    def explain(self, error: BaseException) -> StoreError:
        """What to tell the user of an error of the driver's."""

    @abstractmethod
    def has_table(self, name: str) -> bool: ...

    @abstractmethod
    def add_trigger(self, name: str, event: str, statement: str) -> None:
        """Has the statement run after each row of an event, such as `INSERT ON runs`."""

    @abstractmethod
    @contextmanager
    def exclusively(self) -> Iterator[None]:
        """One transaction, which no other process runs at the same time."""

    @abstractmethod
    def shrink(self) -> None:
        """Give the space of deleted rows back."""

    @abstractmethod
    def close(self) -> None: ...


def marks(values: Collection[object]) -> str:
    """A placeholder for each value."""
    return ", ".join("?" * len(values))
