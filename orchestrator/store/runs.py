"""`Runs` stores runs, their events, and the control requests that people send them."""

import json
from collections.abc import Collection
from typing import Any, Literal, get_args

from pydantic import BaseModel

from agents.briefs import Picture
from orchestrator.records.events import EventKind, RunEvent
from orchestrator.records.run import ACTIVE, Run, State
from orchestrator.store.corruption import CorruptRunError, Skipped, decoding, readable, warn
from orchestrator.store.database import Database, Row, marks
from orchestrator.store.memos import Memos
from orchestrator.store.old_events import with_kind
from orchestrator.store.rulings import Rulings
from orchestrator.store.titles import Titles
from worktrees.errors import InputError

__all__ = ["ControlRequest", "OrderKind", "ReplacedError", "RunEvent", "Runs"]

OrderKind = Literal["cancel", "amend"]


class ReplacedError(Exception):
    """Another process has taken the run over, so this one must write nothing more."""


class ControlRequest(BaseModel, frozen=True, extra="forbid"):
    """Left for a run's owner, wherever that is."""

    id: int
    run: str
    kind: OrderKind
    text: str


def _dump(value: BaseModel, **options: Any) -> str:
    # File names can hold lone surrogates, which only `json` writes.
    return json.dumps(value.model_dump(mode="json", **options))


def _run(row: Row) -> Run:
    with decoding(row[0]):
        return Run.model_validate(json.loads(row[1]) | {"progress": json.loads(row[2])})


def _event(record: str, at: float) -> RunEvent:
    try:
        return with_kind(RunEvent.model_validate(json.loads(record)))
    except ValueError:
        text = "warning: the record of this event is corrupt"
        return RunEvent(kind=EventKind.WARNED, text=text, at=at)


class Runs:
    def __init__(self, database: Database) -> None:
        self._db = database
        self._named: set[str] = set()

    def warn_once(self, error: CorruptRunError) -> None:
        if error.run_id not in self._named:
            self._named.add(error.run_id)
            warn(error)

    async def add(self, run: Run, owner: str | None) -> None:
        # The record is written at every stage, so the pictures are kept beside it.
        for picture in run.request.issue.pictures:
            await Memos(self._db).claim(_pictures_of(run.id), picture.name, picture.data)
        await Titles(self._db).add(run)
        await self._db.rows(
            "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            *(run.id, run.request.target.repo, run.request.issue.url, run.state.value),
            *(run.created, owner, _dump(run.progress), _dump(run, exclude={"progress"})),
        )

    async def pictures(self, run: Run) -> tuple[Picture, ...]:
        """The issue's pictures, with their data."""
        named = run.request.issue.pictures
        kept = await Memos(self._db).all(_pictures_of(run.id)) if named else {}
        return tuple(p.model_copy(update={"data": kept[p.name]}) for p in named if p.name in kept)

    async def save(self, run: Run, owner: str) -> None:
        if not await self._db.rows(
            "UPDATE runs SET state = ?, progress = ?, record = ? "
            "WHERE id = ? AND owner = ? RETURNING 1",
            *(run.state.value, _dump(run.progress), _dump(run, exclude={"progress"})),
            *(run.id, owner),
        ):
            raise ReplacedError(run.id)

    async def save_progress(self, run: Run, owner: str) -> None:
        sql = "UPDATE runs SET progress = ? WHERE id = ? AND owner = ?"
        await self._db.rows(sql, _dump(run.progress), run.id, owner)

    async def get(self, name: str) -> Run:
        """The run with this id, or the only one whose id starts so."""
        name = name.strip().lower().encode(errors="replace").decode()
        sql = "SELECT id, record, progress FROM runs WHERE id >= ? ORDER BY id LIMIT 2"
        rows = [row for row in await self._db.rows(sql, name) if name and row[0].startswith(name)]
        if not rows and (ruling := await Rulings(self._db).find(name)):
            raise InputError(
                f"{ruling.id} is the record of a `{ruling.kind}`, which is over, and not a run.",
                f"`mergewright show {ruling.id}` prints its report.",
            )
        if not rows:
            raise InputError(f"There is no run {name!r}.", "`mergewright status` lists them.")
        if len(rows) > 1:
            raise InputError(f"Several runs start with {name!r}.", "Give more of the id.")
        return _run(rows[0])

    async def latest(
        self,
        limit: int = 50,
        *,
        states: Collection[State] = (),
        repo: str | None = None,
        issue_url: str | None = None,
        since: float | None = None,
        before: float | None = None,
        skipped: Skipped | None = None,
    ) -> list[Run]:
        """The newest runs that match and can be read, newest first."""
        given = {
            "repo = ?": repo,
            "issue_url = ?": issue_url,
            "created >= ?": since,
            "created < ?": before,
        }
        terms = [term for term, value in given.items() if value is not None]
        values: list[object] = [given[term] for term in terms]
        if states:
            terms.append(f"state IN ({marks(states)})")
            values += map(str, states)
        where = " AND ".join(terms) or "TRUE"
        sql = f"SELECT id, record, progress FROM runs WHERE {where} ORDER BY created DESC LIMIT ?"
        wanted = limit
        while True:
            rows, corrupt = await self._db.rows(sql, *values, wanted), list[CorruptRunError]()
            runs = readable(_run, rows, corrupt.append)
            if len(rows) < wanted or len(runs) >= limit:
                break
            wanted = limit + 2 * len(corrupt)  # A short list would pass for the last page.
        for error in corrupt:
            (skipped or self.warn_once)(error)
        return runs[:limit]

    async def waiting(self, limit: int, after: float) -> list[str]:
        """The ids of the oldest that wait for a person."""
        sql = "SELECT id FROM runs WHERE state = ? AND created > ? ORDER BY created LIMIT ?"
        return [name for (name,) in await self._db.rows(sql, str(State.ESCALATED), after, limit)]

    async def each(self, ids: Collection[str], skipped: Skipped | None = None) -> list[Run]:
        """Those of these runs that exist and can be read, oldest first."""
        if not ids:
            return []
        sql = f"SELECT id, record, progress FROM runs WHERE id IN ({marks(ids)}) ORDER BY created"
        return readable(_run, await self._db.rows(sql, *ids), skipped or self.warn_once)

    async def active(self) -> dict[str, str | None]:
        """The owner of each run that has not stopped, oldest run first."""
        sql = f"SELECT id, owner FROM runs WHERE state IN ({marks(ACTIVE)}) ORDER BY created"
        return dict(await self._db.rows(sql, *map(str, ACTIVE)))

    async def unbegun(self) -> set[str]:
        rows = await self._db.rows("SELECT id FROM runs WHERE state = ?", str(State.CREATED))
        return {run_id for (run_id,) in rows}

    async def owners(self, ids: Collection[str]) -> dict[str, str | None]:
        if not ids:
            return {}
        sql = f"SELECT id, owner FROM runs WHERE id IN ({marks(ids)})"
        return dict(await self._db.rows(sql, *ids))

    async def repos(self) -> list[str]:
        return [repo for (repo,) in await self._db.rows("SELECT DISTINCT repo FROM runs")]

    async def hand_over(self, run_id: str, old: str | None, new: str | None) -> bool:
        """Change the owner by compare-and-swap."""
        sql = "UPDATE runs SET owner = ? WHERE id = ? AND coalesce(owner, '') IN (?, ?) RETURNING 1"
        return bool(await self._db.rows(sql, new, run_id, old or "", new or old or ""))

    async def delete(self, run_id: str) -> None:
        """Charges stay: they are the account of what each day cost."""
        for table in ("events", "orders", "checkpoints"):
            await self._db.rows(f"DELETE FROM {table} WHERE run = ?", run_id)
        await self._db.rows("DELETE FROM memos WHERE topic = ?", _pictures_of(run_id))
        await self._db.rows("DELETE FROM runs WHERE id = ?", run_id)
        await Titles(self._db).delete(run_id)

    async def add_event(self, run_id: str, event: RunEvent) -> None:
        sql = "INSERT INTO events (run, at, record) VALUES (?, ?, ?)"
        await self._db.change(sql, run_id, event.at, _dump(event, exclude_none=True))

    async def events(self, run_id: str) -> list[RunEvent]:
        sql = "SELECT record, at FROM events WHERE run = ? ORDER BY id"
        return [_event(*row) for row in await self._db.rows(sql, run_id)]

    async def add_order(self, run_id: str, kind: OrderKind, text: str) -> None:
        sql = "INSERT INTO orders (run, kind, text) VALUES (?, ?, ?)"
        await self._db.change(sql, run_id, kind, text)

    async def orders(self, ids: Collection[str]) -> list[ControlRequest]:
        if not ids:
            return []
        sql = f"SELECT id, run, kind, text FROM orders WHERE run IN ({marks(ids)}) ORDER BY id"
        rows = await self._db.rows(sql, *ids)
        known = [row for row in rows if row[2] in get_args(OrderKind)]
        return [ControlRequest(id=row[0], run=row[1], kind=row[2], text=row[3]) for row in known]

    async def drop_order(self, order: ControlRequest) -> None:
        await self._db.rows("DELETE FROM orders WHERE id = ?", order.id)


def _pictures_of(run_id: str) -> str:
    return f"pictures {run_id}"
