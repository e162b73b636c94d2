"""Migrations define the store's format. A change appends one; a released one is never edited."""

from collections.abc import Callable

from orchestrator.store.database import Database, StoreError
from orchestrator.store.titles import fill_titles


def _count_changes(database: Database) -> None:
    """Each write that may alter a day's figures is counted in `days`, whoever makes it."""
    for name, event, moment in (
        ("run_added", "INSERT ON runs", "NEW.created"),
        ("run_saved", "UPDATE OF state, record ON runs", "NEW.created"),
        ("run_deleted", "DELETE ON runs", "OLD.created"),
        ("charge_added", "INSERT ON charges", "NEW.at"),
    ):
        count = (
            f"INSERT INTO days VALUES (CAST({{floor}}({moment} / 86400) AS BIGINT), 1) "
            "ON CONFLICT (day) DO UPDATE SET changes = days.changes + 1"
        )
        database.add_trigger(name, event, count)


MIGRATIONS: tuple[tuple[str | Callable[[Database], None], ...], ...] = (
    (
        """CREATE TABLE runs (
            id TEXT PRIMARY KEY, repo TEXT NOT NULL, issue_url TEXT, state TEXT NOT NULL,
            created DOUBLE PRECISION NOT NULL, owner TEXT, progress TEXT NOT NULL,
            record TEXT NOT NULL)""",
        "CREATE INDEX runs_by_age ON runs (created)",
        "CREATE INDEX runs_by_state ON runs (state, created)",
        "CREATE INDEX runs_by_issue ON runs (issue_url, created)",
        """CREATE TABLE events (
            id {serial}, run TEXT NOT NULL, at DOUBLE PRECISION NOT NULL, record TEXT NOT NULL)""",
        "CREATE INDEX events_by_run ON events (run, id)",
        """CREATE TABLE orders (
            id {serial}, run TEXT NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL)""",
        """CREATE TABLE charges (
            run TEXT NOT NULL, contract TEXT NOT NULL, role TEXT NOT NULL, model TEXT NOT NULL,
            at DOUBLE PRECISION NOT NULL, cost DOUBLE PRECISION NOT NULL,
            input_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL,
            cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL,
            unpriced INTEGER NOT NULL)""",
        "CREATE INDEX charges_by_run ON charges (run)",
        "CREATE INDEX charges_by_time ON charges (at, cost)",
        """CREATE TABLE checkpoints (
            id {serial}, run TEXT NOT NULL, name TEXT NOT NULL, object TEXT NOT NULL,
            pack {bytes})""",
        "CREATE INDEX checkpoints_by_run ON checkpoints (run, id)",
        "CREATE TABLE owners (id TEXT PRIMARY KEY, seen DOUBLE PRECISION NOT NULL)",
        """CREATE TABLE memos (
            topic TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL,
            at DOUBLE PRECISION NOT NULL, PRIMARY KEY (topic, key))""",
    ),
    (
        """CREATE TABLE rulings (
            id TEXT PRIMARY KEY, created DOUBLE PRECISION NOT NULL, record TEXT NOT NULL,
            report TEXT NOT NULL)""",
        "CREATE INDEX rulings_by_age ON rulings (created)",
    ),
    (
        "CREATE TABLE days (day BIGINT PRIMARY KEY, changes BIGINT NOT NULL)",
        """INSERT INTO days SELECT CAST({floor}(created / 86400) AS BIGINT), 1 FROM runs
            UNION SELECT CAST({floor}(at / 86400) AS BIGINT), 1 FROM charges""",
        _count_changes,
        """CREATE TABLE titles (
            id TEXT PRIMARY KEY, created DOUBLE PRECISION NOT NULL, words TEXT NOT NULL)""",
        "CREATE INDEX titles_by_age ON titles (created)",
        fill_titles,
    ),
)


def migrate(database: Database) -> None:
    """Bring the store to the current format, all or nothing."""
    if _format(database) == len(MIGRATIONS):
        return
    with database.exclusively():
        pending = MIGRATIONS[_format(database) :]
        for step in (step for steps in pending for step in steps):
            if callable(step):
                step(database)
            else:
                database.execute(step)
        database.execute("CREATE TABLE IF NOT EXISTS store_format (version INTEGER NOT NULL)")
        database.execute("DELETE FROM store_format")
        database.execute("INSERT INTO store_format VALUES (?)", [len(MIGRATIONS)])


def _format(database: Database) -> int:
    if not database.has_table("store_format"):
        return 0
    version: int = database.execute("SELECT coalesce(max(version), 0) FROM store_format")[0][0]
    if version > len(MIGRATIONS):
        raise StoreError(
            f"The store has format {version}, written by a newer Mergewright; "
            f"this one reads up to format {len(MIGRATIONS)}.",
            "Upgrade Mergewright, or point MERGEWRIGHT_HOME at another folder.",
        )
    return version
