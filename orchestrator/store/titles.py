"""`Titles` finds runs and rulings by words. Its table is narrow, so a search reads no record."""

import json
from collections.abc import Collection
from contextlib import suppress
from math import inf
from typing import Literal

from orchestrator.records.request import Issue
from orchestrator.records.ruling import Ruling
from orchestrator.records.run import Run, State
from orchestrator.store.database import Database, marks

_ADD = "INSERT INTO titles VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
_PAGE = 500


def words_of(entry: Run | Ruling) -> str:
    """What a search looks in."""
    if isinstance(entry, Ruling):
        return _folded(entry.id, entry.title, entry.repo)
    issue = entry.request.issue
    return _folded(entry.id, issue.title, entry.request.target.repo, issue.url or "")


def search_terms(query: str) -> list[str]:
    return _folded(query).split()


def _folded(*parts: str) -> str:
    return " ".join(parts).casefold().replace("\0", " ").encode(errors="replace").decode()


class Titles:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def add(self, entry: Run | Ruling) -> None:
        await self._db.rows(_ADD, entry.id, entry.created, words_of(entry))

    async def delete(self, name: str) -> None:
        await self._db.rows("DELETE FROM titles WHERE id = ?", name)

    async def find(
        self,
        table: Literal["runs", "rulings"],
        terms: Collection[str],
        limit: int,
        *,
        states: Collection[State] = (),
        before: float | None = None,
    ) -> list[str]:
        """The ids of the newest that have every term."""
        having = " AND {position}(t.words, ?) > 0" * len(terms)
        having += f" AND r.state IN ({marks(states)})" if states else ""
        # CROSS JOIN has SQLite start from the titles. It reads none older than the table's rows.
        having += f" AND t.created >= (SELECT min(created) FROM {table})"
        rows = await self._db.rows(
            f"SELECT t.id FROM titles t CROSS JOIN {table} r WHERE r.id = t.id AND t.created < ?"
            f"{having} ORDER BY t.created DESC LIMIT ?",
            *(inf if before is None else before, *terms, *map(str, states), limit),
        )
        return [name for (name,) in rows]


def fill_titles(database: Database) -> None:
    """For what was stored before the table was. A corrupt record is found by its id alone."""
    for table in ("runs", "rulings"):
        sql, last = f"SELECT id, created, record FROM {table} WHERE id > ? ORDER BY id LIMIT ?", ""
        while rows := database.execute(sql, [last, _PAGE]):
            for last, created, record in rows:
                database.execute(_ADD, [last, created, _folded(last, *_stored_words(record))])


def _stored_words(record: str) -> list[str]:
    """It reads only the fields that it needs, so later changes to a record cannot upset it."""
    with suppress(ValueError, LookupError, TypeError):
        fields = json.loads(record)
        if "request" not in fields:
            return [str(fields[name]) for name in ("kind", "subject", "repo")]
        issue, repo = fields["request"]["issue"], fields["request"]["target"]["repo"]
        return [Issue(text=issue["text"]).title, str(repo), str(issue["url"] or "")]
    return []
