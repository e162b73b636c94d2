"""`ConnectionPool` gives DBOS the store's database through a SQLAlchemy pool.

The engine would retry a lost connection or a full disk for ever, and in silence. Here it meets the
same errors, after the same patience, as the rest of the store.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import sqlalchemy
from sqlalchemy.engine import ExceptionContext

from orchestrator.store.database import Database

_DISK_FULL = "53100"


class ConnectionPool:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._unwanted = threading.Event()
        self.engine = sqlalchemy.create_engine(
            database.driver,
            creator=partial(database.connect, self._unwanted),
            poolclass=sqlalchemy.QueuePool,
            pool_size=2,
            max_overflow=4,
            pool_pre_ping=database.shared,
        )
        sqlalchemy.event.listen(self.engine, "handle_error", self._refuse_to_retry)

    def _refuse_to_retry(self, context: ExceptionContext) -> None:
        if getattr(context.original_exception, "sqlstate", None) == _DISK_FULL:
            raise self._database.explain(context.original_exception)

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except sqlalchemy.exc.DBAPIError as error:
            raise self._database.explain(error.orig or error) from error

    def stop_waiting(self) -> None:
        """From now on an outage is an error at once."""
        self._unwanted.set()
