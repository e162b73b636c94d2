"""`Postgres` keeps the store on a PostgreSQL server, for machines that share nothing else."""

import logging
import secrets
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import psycopg

from orchestrator.store.database import RECEIPTS, Database, Row, StoreError

log = logging.getLogger(__name__)

# A write and its numbered receipt commit together. A second copy of the write, even one that races
# with the first, finds its number used. It then sets NULL, which the table refuses, and is undone.
_WITH_RECEIPT = (
    "INSERT INTO memos SELECT ?, ?, ?, {now} FROM changed LIMIT 1 "
    "ON CONFLICT (topic, key) DO UPDATE SET at = excluded.at, "
    "value = CASE WHEN excluded.value::bigint > memos.value::bigint THEN excluded.value END "
    "RETURNING 1"
)


class Postgres(Database):
    shared = True
    driver = "postgresql+psycopg://"

    def __init__(self, url: str, patience: float) -> None:
        """Once the server has been reached, an outage is waited out for `patience` seconds."""
        super().__init__(
            serial="BIGSERIAL PRIMARY KEY",
            bytes="BYTEA",
            now="extract(epoch FROM now())::float8",
            floor="floor",
            position="strpos",
        )
        self.url = "postgresql://" + url.partition("://")[2]
        self._patience = 0.0
        self._down_since: float | None = None
        self._closed = threading.Event()
        self._client, self._changes = secrets.token_hex(8), 0
        self._in_transaction = False
        self._reconnect()
        self._patience = patience

    def connect(self, unwanted: threading.Event) -> psycopg.Connection[Row]:
        while True:
            try:
                connection = self._connect_once()
            except psycopg.ProgrammingError:
                # The driver's message would quote the URL, password and all.
                raise _unreachable("its URL is malformed") from None
            except psycopg.Error as error:
                if not self._bear_outage() or unwanted.wait(0.5):
                    raise _unreachable(str(error).splitlines()[0]) from None
            else:
                self._down_since = None
                return connection

    def _connect_once(self) -> psycopg.Connection[Row]:
        connection = psycopg.connect(self.url, connect_timeout=5, tcp_user_timeout=15_000)
        # A paused process must not hold rows that its successor needs.
        connection.execute("SET idle_in_transaction_session_timeout = '10s'")
        connection.commit()
        return connection

    def _bear_outage(self) -> bool:
        """All connections share one clock, so that a long outage is waited for only once."""
        now, since = time.monotonic(), self._down_since
        if since is None:
            since = self._down_since = now
            if self._patience:
                log.warning("The database is down. Waiting up to %g s for it.", self._patience)
        return now - since < self._patience

    def _reconnect(self) -> None:
        self._connection = self.connect(self._closed)
        self._connection.autocommit = True

    def explain(self, error: BaseException) -> StoreError:
        return StoreError(
            f"The database refused a statement: {str(error).splitlines()[0]}.",
            "Check its free space and this role's permissions. "
            "Then `mergewright resume` carries on any run that this stopped.",
        )

    def _execute(self, sql: str, values: Sequence[object]) -> list[Row]:
        while True:
            if self._connection.broken:
                self._reconnect()
            try:
                cursor = self._connection.execute(sql.replace("?", "%s"), values)
                return cursor.fetchall() if cursor.description else []
            except psycopg.Error as error:
                # A new connection would run the rest of a transaction without its start.
                if self._in_transaction or not self._connection.broken:
                    raise self.explain(error) from error

    def _change(self, sql: str, values: Sequence[object]) -> bool:
        with self._lock:
            self._changes += 1
            receipt, connection = (RECEIPTS, self._client, str(self._changes)), self._connection
            find = "SELECT 1 FROM memos WHERE topic = ? AND key = ? AND value = ?"
            try:
                if self.execute(f"WITH changed AS ({sql}) {_WITH_RECEIPT}", (*values, *receipt)):
                    return True
            except StoreError:
                if self._connection is connection or not self.execute(find, receipt):
                    raise
                return True
            return self._connection is not connection and bool(self.execute(find, receipt))

    def has_table(self, name: str) -> bool:
        # Not to_regclass(), whose cache misses a table made while we waited for the lock.
        schema, _, table = name.rpartition(".")
        sql = "SELECT 1 FROM pg_tables WHERE schemaname = coalesce(?, current_schema())"
        return bool(self.execute(f"{sql} AND tablename = ?", [schema or None, table]))

    def add_trigger(self, name: str, event: str, statement: str) -> None:
        body = f"$$ BEGIN {statement}; RETURN NULL; END $$"
        self.execute(f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS {body}")
        self.execute(f"CREATE TRIGGER {name} AFTER {event} FOR EACH ROW EXECUTE FUNCTION {name}()")

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        self._in_transaction = True
        try:
            with self._connection.transaction():
                self.execute("SELECT pg_advisory_xact_lock(hashtext('mergewright'))")
                yield
        except psycopg.Error as error:
            raise self.explain(error) from error
        finally:
            self._in_transaction = False

    def shrink(self) -> None:
        """Do nothing: the server's autovacuum reclaims the space."""

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            self._connection.close()


def _unreachable(why: str) -> StoreError:
    return StoreError(
        f"The database cannot be reached: {why}.",
        "Check that it is running and that MERGEWRIGHT_DATABASE_URL is right.",
    )
